#include "engine/findings.h"

#include <algorithm>

#include "base/text_start.h"
#include "engine/bad_files.h"
#include "engine/chat/chat_plan.h"

namespace tokenmill {
namespace {

std::string first_skipped(const Job& job) {
  const auto& [input, tally] = *job.skipped.begin();
  return job.plan.inputs[input].path.native() + ": " + why_bad(tally, job.options);
}

// Empty if that isn't known here, as when other processes did the rendering.
std::string refusal_in(const Job& job) {
  const std::string refusal = job.chats->chat_template ? job.chats->chat_template->refusal() : "";
  return refusal.empty() ? ""
                         : " (the chat template said: " + printable(start_of(refusal, 300)) + ')';
}

void warn_of_chats(const Job& job, const Counts& counts, std::vector<Finding>& findings) {
  const auto warn = [&findings](const auto& by_name, std::string_view name,
                                const std::string& what) {
    const auto found = by_name.find(name);
    if (found == by_name.end()) return;
    findings.push_back({found->first, counted(found->second, "conversation") + what});
  };
  warn(counts.dropped, "tool_call_lost",
       " dropped because the chat template leaves out tool calls or their results; pass a "
       "--chat-template that shows them");
  warn(counts.dropped, "template_refused", " dropped as template_refused" + refusal_in(job));
  const auto commonest =
      std::ranges::max_element(counts.dropped, {}, [](const auto& entry) { return entry.second; });
  // Dirt is never most of a set, though filters and repeats may take that much.
  if (findings.empty() && commonest != counts.dropped.end() && !job.curates &&
      commonest->second > counts.documents) {
    warn(counts.dropped, commonest->first,
         " dropped as " + commonest->first + ", more than were kept; check " +
             (commonest->first == "too_long" ? "--max-length" : "--task and the fields"));
  }
  warn(counts.shortened, "system_removed", " lost the system prompt to the chat template");
  warn(counts.shortened, "tools_removed", " lost the list of tools to the chat template");
  warn(counts.shortened, "text_removed", " lost some of an answer's text to the chat template");
  warn(counts.shortened, "reasoning_removed", " lost reasoning to the chat template");
}

}  // namespace

Error no_documents(const Job& job, const Ledger& ledger) {
  if (!job.skipped.empty()) {
    return Error{printable("no document is left after skipping " +
                           counted(job.skipped.size(), "bad file") + "; " + first_skipped(job))};
  }
  const Counts& counts = ledger.total.counts;
  if (ledger.total.cut && counts.records_read < job.options.max_rows.value_or(UINT64_MAX)) {
    return Error{"the first document has more tokens than --max-tokens allows; raise it"};
  }
  if (counts.rejected > 0 && counts.rejected == counts.records_read) {
    Tally first =
        *std::ranges::find_if(ledger.inputs, [](auto& t) { return t.counts.rejected > 0; });
    first.cut = false;
    return file_error(job.plan.inputs[first.input].path, why_bad(first, job.options));
  }
  const std::string cause = counts.records_read == 0 ? "there are no records" : fates(job, counts);
  const std::size_t others = job.plan.inputs.size() - 1;
  return file_error(job.plan.inputs.front().path,
                    "no document came of it" +
                        (others > 0 ? " or of " + counted(others, "other file") : "") + ": " +
                        cause);
}

std::string fates(const Job& job, const Counts& counts) {
  constexpr std::size_t kMostNamed = 4;
  std::vector<std::pair<std::uint64_t, std::string>> ranked;
  ranked.reserve(counts.dropped.size() + 1);
  for (const auto& [reason, count] : counts.dropped) {
    ranked.emplace_back(count, "dropped as \"" + reason + '"');
  }
  if (counts.rejected > 0) ranked.emplace_back(counts.rejected, "rejected");
  std::ranges::sort(ranked, std::greater());
  std::string text = "of " + counted(counts.records_read, "record");
  for (const auto& [count, fate] : std::span(ranked).first(std::min(ranked.size(), kMostNamed))) {
    text += ", " + std::to_string(count) + (count == 1 ? " was " : " were ") + fate;
  }
  if (ranked.size() > kMostNamed) text += ", and the rest went for other reasons";
  const std::string commonest = ranked.empty() ? "" : ranked.front().second;
  if (commonest.find("\"too_long") != std::string::npos) return text + "; raise --max-length";
  if (commonest.find("\"missing_field:") != std::string::npos) {
    return text + "; check its spelling in --where or --url-field";
  }
  if (job.chats) return text + refusal_in(job) + "; docs/finetune.md explains each reason";
  return text + (job.curates ? "; check the filters" : "; check --text-field");
}

std::vector<Finding> findings_in(const Job& job, const Counts& counts) {
  std::vector<Finding> findings;
  for (const auto& [reason, count] : counts.dropped) {
    if (constexpr std::string_view kMissing = "missing_field:"; reason.starts_with(kMissing)) {
      findings.push_back(
          {reason, printable(counted(count, "record") + " dropped for having no field \"" +
                             reason.substr(kMissing.size()) +
                             "\"; check its spelling in --where or --url-field")});
    }
    // With --language, the filter has warned already if that is another.
    if (reason == "gopher_quality:stop_words" && job.options.language.empty() &&
        count * 20 > counts.documents) {
      findings.push_back({reason, counted(count, "document") +
                                      " dropped for lack of stop words, which are English by "
                                      "default; for other languages, "
                                      "see gopher.stop_words in docs/filters.md"});
    }
  }
  if (job.chats) warn_of_chats(job, counts, findings);
  return findings;
}

std::vector<std::string> warnings_about(const Job& job, const Ledger& ledger,
                                        const std::vector<ManifestShard>& shards) {
  const auto first_with = [&](std::uint64_t Counts::* count) {
    std::size_t i = 0;
    while (ledger.inputs[i].counts.*count == 0) ++i;
    return i;
  };
  std::vector<std::string> warnings;
  const auto warn = [&](const std::string& text) { warnings.push_back(printable(text)); };
  const Counts& counts = ledger.total.counts;
  if (!job.skipped.empty()) {
    warn(counted(job.skipped.size(), "bad file") + " left out, and named in " +
         job.layout.manifest().native() + " (first: " + first_skipped(job) + ')');
  }
  if (counts.rejected > 0) {
    const std::size_t i = first_with(&Counts::rejected);
    warn(counted(counts.rejected, "bad record") + " set aside in " + job.layout.rejects().native() +
         " (first: " + job.plan.inputs[i].path.native() + ", line " +
         std::to_string(ledger.inputs[i].reject_line) + ": " + ledger.inputs[i].reject_reason +
         ')');
  }
  if (counts.repaired > 0) {
    warn(counted(counts.repaired, "record") +
         " had invalid UTF-8 or a lone surrogate, repaired with U+FFFD (first in " +
         job.plan.inputs[first_with(&Counts::repaired)].path.native() + ')');
  }
  if (!job.options.id_field.empty() && ledger.total.with_id < counts.documents) {
    warn(counted(counts.documents - ledger.total.with_id, "document") + " had no field \"" +
         job.options.id_field + "\", and so no id; check --id-field");
  }
  for (const Finding& finding : findings_in(job, counts)) warnings.push_back(finding.text);
  if (job.format.watch) {
    for (const std::string& field : job.format.watch->unseen()) {
      warn("no document had the field \"" + field + "\"; check its spelling in --keep-fields");
    }
  }
  std::uint64_t with_no_domain = 0;
  std::uint64_t held_out = 0;
  for (const ManifestShard& shard : shards) {
    if (shard.domain.empty()) with_no_domain += shard.documents;
    if (shard.split == kVal) held_out += shard.documents;
  }
  if (!job.options.domain_field.empty() && with_no_domain > 0) {
    warn(counted(with_no_domain, "document") + " had no field \"" + job.options.domain_field +
         "\", and went to the folder " + domain_folder("") + "; check --domain-field");
  }
  if (job.options.val_fraction > 0 && held_out == 0) {
    warn("no document fell in val/; raise --val-fraction");
  }
  if (held_out == counts.documents) warn("no document fell in train/; lower --val-fraction");
  return warnings;
}

std::string counted(std::uint64_t count, const std::string& noun) {
  return std::to_string(count) + ' ' + noun + (count == 1 ? "" : "s");
}

}  // namespace tokenmill
