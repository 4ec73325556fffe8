#pragma once

#include <cstdlib>
#include <memory>

#include "gpu/device/device.h"
#include "gpu/device/emulator.h"

namespace tokenmill::gpu {

// For the test suites whose names start with Gpu. It is the emulator, unless TOKENMILL_TEST_GPU
// names a device, as it does in the GPU check.
inline Device& test_device() {
  if (const char* const name = std::getenv("TOKENMILL_TEST_GPU")) return open_device(name);
  static const std::unique_ptr<Device> emulator = new_emulator();
  return *emulator;
}

}  // namespace tokenmill::gpu
