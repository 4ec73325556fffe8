#include "engine/counting.h"

#include <bit>
#include <string>

namespace tokenmill {

std::uint64_t count_row(const Row& row, Counts& counts) {
  ++counts.records_read;
  if (row.repaired) ++counts.repaired;
  if (row.dropped != nullptr) {
    const auto known = counts.dropped.find(row.dropped);
    return ++(known != counts.dropped.end() ? known->second : counts.dropped[row.dropped]);
  }
  for (unsigned losses = row.losses; losses != 0; losses &= losses - 1) {
    ++counts.shortened[std::string(kLossNames.at(std::countr_zero(losses)))];
  }
  return ++counts.documents;
}

void count_reject(const Reject& reject, std::uint64_t line, Tally& tally) {
  if (tally.leading_rejects == tally.counts.records_read++) ++tally.leading_rejects;
  if (tally.counts.rejected++ == 0) {
    tally.reject_line = line;
    tally.reject_reason = reject.reason;
  }
  if (tally.fields.empty()) tally.fields = reject.fields;
}

}  // namespace tokenmill
