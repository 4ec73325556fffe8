#pragma once

#include <cstdint>
#include <functional>

#include "loader/data/source.h"
#include "loader/order/best_fit.h"

namespace tokenmill::loader {

// Takes rows that were packed together, and the shard that they count as part of.
using AddRows = std::function<void(std::uint64_t shard, const PackedRows& rows)>;

// Makes the rows of a fine-tuning source, for kBestFit or kPad. A cut would take the question from
// its answer, so what is longer than `capacity` is left out. Such sets often come in small shards,
// so a row may draw on several: its extents count from the start of the source.
TooLong conversation_rows(const Source& source, Packing packing, std::uint64_t capacity,
                          const AddRows& add_rows, const std::function<void()>& poll);

}  // namespace tokenmill::loader
