#include "engine/bad_files.h"

namespace tokenmill {
namespace {

constexpr std::uint64_t kAlwaysTolerated = 10;
constexpr std::uint64_t kHopelessStart = 10'000;

std::string line_and_reason(const Tally& tally) {
  return "line " + std::to_string(tally.reject_line) + ": " + tally.reject_reason;
}

std::string first_reject(const Tally& tally) {
  std::string text = line_and_reason(tally);
  for (std::size_t i = 0; i < tally.fields.size(); ++i) {
    text += (i == 0 ? "; fields found: " : ", ") + tally.fields[i];
  }
  return text;
}

std::string fix_for_all_bad(const Tally& tally, const PrepareOptions& options) {
  if (!options.messages_field.empty()) return "check --messages-field, or leave it out";
  if (!options.prompt_field.empty()) return "check --prompt-field and the flags that go with it";
  if (tally.fields.empty()) return "mend them, or pass --input-format if it is misread";
  if (tally.fields.front() == options.text_field) return "pass --text-field with a string field";
  // Fields of these names are nearly always lists, which --text-field would refuse.
  if (tally.fields.front() == "input_ids")
    return "these are tokens; pass the text that they came from";
  if (tally.fields.front() == "messages" || tally.fields.front() == "conversations") {
    return "give each message the keys role and content, or from and value";
  }
  std::string fix = "pass --text-field " + tally.fields.front();
  if (tally.fields.size() > 1) fix += ", or for conversations --prompt-field and --response-field";
  if (tally.counts.records_read == 1) {
    fix +=
        ", or, if this one object holds many records, write one a line (in pandas, with "
        "orient='records', lines=True)";
  }
  return fix;
}

}  // namespace

std::string why_bad(const Tally& tally, const PrepareOptions& options) {
  const Counts& counts = tally.counts;
  if (options.strict && counts.rejected > 0) {
    return line_and_reason(tally) + "; mend it, or leave out --strict to set such records aside";
  }
  if (is_hopeless(tally, options)) {
    return "none of the first " + std::to_string(kHopelessStart) + " records can be used (" +
           first_reject(tally) + "); " + fix_for_all_bad(tally, options) +
           ", or pass --max-rejects 100% to read on";
  }
  if (!tally.fault.empty()) return tally.fault;
  if (counts.rejected == 0) return {};
  // A limit can fall among the first few records of a sound file.
  if (counts.rejected == counts.records_read &&
      (!tally.cut || counts.rejected > kAlwaysTolerated)) {
    return "no record can be used (" + first_reject(tally) + "); " +
           fix_for_all_bad(tally, options);
  }
  const double share =
      static_cast<double>(counts.rejected) / static_cast<double>(counts.records_read);
  // The margin keeps a share that equals the limit within it, however both were rounded.
  if (counts.rejected <= kAlwaysTolerated || share <= options.max_rejects * (1 + 1e-12)) return {};
  const std::uint64_t percent = (((100 * counts.rejected) - 1) / counts.records_read) + 1;
  return std::to_string(counts.rejected) + " of " + std::to_string(counts.records_read) +
         " records are bad (" + first_reject(tally) + "); mend them, or pass --max-rejects " +
         std::to_string(percent) + "% to set them aside";
}

bool is_hopeless(const Tally& tally, const PrepareOptions& options) {
  return tally.leading_rejects >= kHopelessStart && options.max_rejects < 1;
}

bool is_stale(const Tally& tally, const PrepareOptions& options) {
  const bool has_new_hope = tally.leading_rejects >= kHopelessStart && !is_hopeless(tally, options);
  return !tally.fault.empty() && (options.on_bad_file == OnBadFile::kFail || has_new_hope);
}

Error bad_file_error(const std::filesystem::path& file, const std::string& why) {
  return file_error(file, why + " (or add --on-bad-file skip to go on without this file)");
}

}  // namespace tokenmill
