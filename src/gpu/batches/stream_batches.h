#pragma once

#include <cstdint>
#include <optional>

#include "gpu/batches/widener.h"
#include "stream/stream.h"

namespace tokenmill::gpu {

// A stream's batches, made on a GPU from its narrow rows. A stream's place moves with each batch
// that is cut, so none is launched ahead.
class StreamBatches {
 public:
  StreamBatches(Device& device, const stream::Course& course);

  // As GpuBatches::next().
  std::optional<TrainingBatch> next(stream::Stream& stream, const stream::Poll& poll,
                                    std::uintptr_t consumer);

  [[nodiscard]] const DeviceInfo& info() const { return widener_.device().info(); }

 private:
  Widener widener_;
};

}  // namespace tokenmill::gpu
