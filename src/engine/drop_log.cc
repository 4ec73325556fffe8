#include "engine/drop_log.h"

#include <algorithm>
#include <charconv>
#include <map>

#include "base/quoting.h"
#include "base/text_start.h"
#include "engine/kept_work.h"
#include "formats/json_string.h"
#include "stages/pii.h"

namespace tokenmill {
namespace {

bool writes(const Job& job, SideLog log) {
  switch (log) {
    case kRejectsLog:
      return true;
    case kExamplesLog:
      return job.curates;
    case kDuplicatesLog:
      return job.dedup.is_on();
    case kDroppedLog:
      return job.options.keep_dropped;
  }
  return false;
}

// Calls `take(input, line, rest)` for each entry. `rest` runs from the comma to the newline.
// Damage may be found only after it has had some.
template <typename Take>
void read_draft(const Job& job, const std::filesystem::path& draft, const std::string& expected,
                const Take& take) {
  constexpr std::uint64_t kChunk = std::uint64_t{4} << 20;
  Checksum checksum;
  std::string text;
  for (std::uint64_t offset = 0;; offset += kChunk) {
    const std::string chunk = job.storage().read(draft, offset, kChunk);
    std::size_t end = text.size();  // What is left over has no newline.
    checksum.add(chunk);
    text += chunk;
    std::size_t done = 0;
    for (; (end = text.find('\n', end)) != std::string::npos; done = ++end) {
      const char* const stop = &text[end];
      std::uint64_t input = job.names.size();
      std::uint64_t line = 0;
      const char* at = std::from_chars(&text[done], stop, input).ptr;
      if (input >= job.names.size() || at == stop) disown_damaged(job, draft);
      at = std::from_chars(at + 1, stop, line).ptr;
      take(input, line, std::string_view(at, stop + 1));
    }
    text.erase(0, done);
    if (chunk.size() < kChunk) break;
  }
  if (checksum.hex() != expected) disown_damaged(job, draft);
}

FileSummary publish_log(const Job& job, const Ledger& ledger, SideLog log) {
  StagedFile file(job.staging, job.layout.log(log));
  std::map<std::string, std::uint64_t> examples;  // By reason, as spelled.
  for (const LedgerPart& part : ledger.parts) {
    if (part.record.drafts[log].bytes == 0) continue;
    const auto copy = [&](std::uint64_t input, std::uint64_t line, std::string_view rest) {
      if (log == kExamplesLog) {
        const std::string reason(rest.substr(0, rest.find(", \"text\": ")));
        if (++examples[reason] > kExamplesOfAReason) return;
      }
      file.append("{\"file\": " + json_quoted(job.names[input]) +
                  ", \"line\": " + std::to_string(part.line_offset + line));
      file.append(rest);
    };
    read_draft(job, job.layout.draft_of(part.name, log), part.record.drafts[log].checksum, copy);
  }
  return file.commit();
}

}  // namespace

void LogDrafts::add(const Reject& reject, std::uint64_t input, std::uint64_t line) {
  begin_entry(input, line, reject.reason);
  entry_.append(", \"record\": " + json_quoted(reject.record));
  if (!utf8::is_valid(reject.record)) add_member("record_base64", base64(reject.record));
  if (reject.truncated) entry_.append(std::string_view(", \"truncated\": true"));
  end_entry(kRejectsLog);
}

void LogDrafts::add_dropped(const Batch& batch, std::size_t row, std::uint64_t input,
                            std::uint64_t line, std::uint64_t nth) {
  const Original original = batch.originals.empty() ? Original() : batch.originals[row];
  const auto write = [&](SideLog log, std::string_view text, bool truncated) {
    begin_entry(input, line, batch.rows[row].dropped);
    if (log != kDuplicatesLog) add_member("text", text);
    if (truncated) entry_.append(std::string_view(", \"truncated\": true"));
    if (batch.ids.length(row) > 0) add_member("id", as_text(batch.ids.slice(row, row + 1)));
    if (original.line != 0) {
      add_member("kept_file", job_->names[original.input]);
      entry_.append(", \"kept_line\": " + std::to_string(original.line));
    }
    end_entry(log);
  };
  if (original.line != 0) write(kDuplicatesLog, {}, false);
  const bool is_example = writes(*job_, kExamplesLog) && nth <= kExamplesOfAReason;
  if (!is_example && !writes(*job_, kDroppedLog)) return;
  // Masked before it is cut, since a piece of an address is not found.
  const std::string_view text = masked(batch.text_of(row));
  if (is_example) write(kExamplesLog, start_of(text, kExampleBytes), text.size() > kExampleBytes);
  if (writes(*job_, kDroppedLog)) write(kDroppedLog, text, false);
}

BySideLog<FileSummary> LogDrafts::commit() {
  BySideLog<FileSummary> files{};
  for (const SideLog log : kSideLogs) {
    if (std::optional<StagedFile>& draft = drafts_[log]) files[log] = draft->commit();
  }
  if (std::ranges::any_of(files, &FileSummary::bytes))
    job_->storage().sync_folder(job_->layout.unfinished());
  return files;
}

void LogDrafts::begin_entry(std::uint64_t input, std::uint64_t line, std::string_view reason) {
  entry_.clear();
  entry_.append(std::to_string(input) + ' ' + std::to_string(line) +
                ", \"reason\": " + json_quoted(reason));
}

void LogDrafts::add_member(std::string_view name, std::string_view text) {
  for (const std::string_view part : {std::string_view(", \""), name, std::string_view("\": ")}) {
    entry_.append(part);
  }
  append_json_string(text, entry_);
}

void LogDrafts::end_entry(SideLog log) {
  entry_.append(std::string_view("}\n"));
  std::optional<StagedFile>& draft = drafts_[log];
  if (!draft) draft.emplace(job_->staging, job_->layout.draft_of(part_, log));
  draft->append(as_text(entry_));
}

std::string_view LogDrafts::masked(std::string_view text) {
  if (!job_->options.pii) return text;
  masked_.clear();
  append_masked(text, masked_);
  return as_text(masked_);
}

std::vector<FileSummary> publish_logs(const Job& job, const Ledger& ledger) {
  std::vector<FileSummary> files;
  for (const SideLog log : kSideLogs) {
    if (!writes(job, log)) continue;
    FileSummary file = publish_log(job, ledger, log);
    if (log != kRejectsLog) files.push_back(std::move(file));
  }
  return files;
}

}  // namespace tokenmill
