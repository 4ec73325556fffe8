#include "engine/dedup/signed_corpus.h"

#include <algorithm>

#include "engine/dedup/key_files.h"

namespace tokenmill {

void SignedCorpus::add_task(const Job& job, const std::vector<CommitRecord>& records) {
  for (const CommitRecord& record : records) {
    basis_ = Checksum::of(basis_ + to_stored(record));
    parts_.push_back({.task_line = lines_, .spool = WorkFile::in(job, record, Layout::kSpill)});
    keys_.exact.push_back(WorkFile::in(job, record, kExactKeys.extension));
    keys_.bands.push_back(WorkFile::in(job, record, kBandKeys.extension));
    keys_.paragraphs.push_back(WorkFile::in(job, record, kParagraphKeys.extension));
  }
  for (const auto& [input, tally] : latest_tallies(records)) {
    const bool goes_on = !ranges_.empty() && ranges_.back().input == input;
    ranges_.push_back(
        {.first_line = lines_,
         .input = input,
         .line_in_input = goes_on ? ranges_.back().line_in_input + ranges_.back().lines : 0,
         .lines = tally.lines,
         .records = tally.counts.records_read});
    lines_ += tally.lines + 1;
  }
  first_parts_.push_back(parts_.size());
  first_ranges_.push_back(ranges_.size());
}

SignedCorpus::SignedRange SignedCorpus::range(std::uint64_t task, std::size_t range) const {
  const std::size_t at = first_ranges_.at(task) + range;
  return at < first_ranges_.at(task + 1) ? ranges_[at] : SignedRange();
}

Original SignedCorpus::original_at(std::uint64_t line) const {
  const SignedRange& range =
      *(std::ranges::upper_bound(ranges_, line, {}, &SignedRange::first_line) - 1);
  return {.input = range.input, .line = range.line_in_input + (line - range.first_line) + 1};
}

}  // namespace tokenmill
