#pragma once

#include <functional>
#include <memory>

#include "gpu/batches/gpu_batches.h"

// One for each Route.

namespace tokenmill::gpu {

std::unique_ptr<GpuBatches> new_copied_batches(Device& device, const loader::Corpus& corpus,
                                               const std::function<void()>& poll);
std::unique_ptr<GpuBatches> new_resident_batches(Device& device, const loader::Corpus& corpus,
                                                 const std::function<void()>& poll);
std::unique_ptr<GpuBatches> new_read_batches(Device& device, const loader::Corpus& corpus,
                                             const std::function<void()>& poll, ReadWay way);

}  // namespace tokenmill::gpu
