#pragma once

#include <functional>

#include "gpu/batches/order_kernels.h"
#include "gpu/device/memory.h"
#include "loader/corpus.h"

namespace tokenmill::gpu {

// All of a corpus in the device's memory: its tokens as they are stored, its marks if labels are
// wanted, and where its documents and rows lie.
struct ResidentData {
  // Reads and checks every shard, and calls `poll` often. Throws Error if one is damaged, or if
  // they don't fit.
  ResidentData(Device& device, Stream& stream, const loader::Corpus& corpus,
               const std::function<void()>& poll);

  [[nodiscard]] ResidentTables tables() const {
    return {sources.span(), rows.span(), segments.span()};
  }

  DeviceArray<std::byte> bytes;
  DeviceArray<ResidentSource> sources;
  DeviceArray<loader::RowSpan> rows;
  DeviceArray<loader::Segment> segments;
};

}  // namespace tokenmill::gpu
