#include "engine/rejects.h"

#include <fstream>

#include "base/quoting.h"
#include "base/utf8.h"

namespace tokenmill {
namespace {

constexpr std::uint64_t kAlwaysTolerated = 10;
constexpr std::uint64_t kHopelessStart = 10'000;

std::string first_reject(const Tally& tally) {
  std::string text = "line " + std::to_string(tally.reject_line) + ": " + tally.reject_reason;
  for (std::size_t i = 0; i < tally.fields.size(); ++i) {
    text += (i == 0 ? "; fields found: " : ", ") + tally.fields[i];
  }
  return text;
}

std::string fix_for_all_bad(const Tally& tally, const PrepareOptions& options) {
  if (tally.fields.empty()) return "each line must be one JSON object";
  if (tally.fields.front() == options.text_field) return "pass --text-field with a string field";
  return "pass --text-field " + tally.fields.front();
}

}  // namespace

void append_to_draft(const Reject& reject, std::uint64_t input, std::uint64_t line,
                     StagedFile& draft) {
  draft.append(std::to_string(input) + ' ' + std::to_string(line) +
               ", \"reason\": " + json_quoted(reject.reason) + ", \"record\": ");
  draft.append(json_quoted(reject.record));
  if (!utf8::is_valid(reject.record)) {
    draft.append(", \"record_base64\": " + json_quoted(base64(reject.record)));
  }
  draft.append(reject.truncated ? ", \"truncated\": true}\n" : "}\n");
}

void copy_from_draft(const std::filesystem::path& draft, const std::vector<std::string>& names,
                     std::uint64_t line_offset, StagedFile& rejects) {
  std::ifstream file(draft, std::ios::binary);
  file.imbue(std::locale::classic());
  std::uint64_t input = 0;
  std::uint64_t line = 0;
  for (std::string rest; file >> input >> line && std::getline(file, rest);) {
    rejects.append("{\"file\": " + json_quoted(names.at(input)) +
                   ", \"line\": " + std::to_string(line_offset + line));
    rejects.append(rest);
    rejects.append("\n");
  }
  if (!file.eof()) throw file_error(draft, "cannot read it back; run the command again");
}

void check_rejects(const std::filesystem::path& file, const Tally& tally,
                   const PrepareOptions& options) {
  const Counts& counts = tally.counts;
  if (counts.rejected == 0) return;
  if (counts.rejected == counts.records_read) {
    throw file_error(file, "no record can be used (" + first_reject(tally) + "); " +
                               fix_for_all_bad(tally, options));
  }
  const double share =
      static_cast<double>(counts.rejected) / static_cast<double>(counts.records_read);
  // The margin keeps a share that equals the limit within it, however both were rounded.
  if (counts.rejected > kAlwaysTolerated && share > options.max_rejects * (1 + 1e-12)) {
    const std::uint64_t percent = (((100 * counts.rejected) - 1) / counts.records_read) + 1;
    throw file_error(file, std::to_string(counts.rejected) + " of " +
                               std::to_string(counts.records_read) + " records are bad (" +
                               first_reject(tally) + "); mend them, or pass --max-rejects " +
                               std::to_string(percent) + "% to set them aside");
  }
}

void check_leading_rejects(const std::filesystem::path& file, const Tally& tally,
                           const PrepareOptions& options) {
  const Counts& counts = tally.counts;
  if (counts.rejected == kHopelessStart && counts.records_read == kHopelessStart &&
      options.max_rejects < 1) {
    throw file_error(file, "none of the first " + std::to_string(kHopelessStart) +
                               " records can be used (" + first_reject(tally) + "); " +
                               fix_for_all_bad(tally, options) +
                               ", or pass --max-rejects 100% to read on");
  }
}

}  // namespace tokenmill
