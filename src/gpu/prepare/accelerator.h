#pragma once

#include <memory>

#include "gpu/device/device.h"
#include "stages/accelerator.h"

namespace tokenmill::gpu {

// For EngineParts::open_accelerator.
std::shared_ptr<Accelerator> new_accelerator(Device& device);

}  // namespace tokenmill::gpu
