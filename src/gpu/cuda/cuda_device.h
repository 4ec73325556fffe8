#pragma once

#include <memory>

#include "gpu/device/device.h"

namespace tokenmill::gpu {

// In cuda_device.cc, or in no_cuda.cc for a build without nvcc.
std::unique_ptr<Device> new_cuda_device(int index);

}  // namespace tokenmill::gpu
