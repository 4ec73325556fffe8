#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "gpu/device/device.h"
#include "stages/accelerator.h"

namespace tokenmill::gpu {

// These bound the memory and never change the keys, which tests check by making them tiny.
struct MinHashRoom {
  std::size_t shingles = std::size_t{384} << 10;  // More than a batch of the usual size has.
  std::size_t texts = std::size_t{16} << 10;
  std::size_t minima = std::size_t{4} << 20;  // But always one text's.
};

// Words and shingles are hashed on the CPU; signatures and band keys are made on the device. It
// checks its first keys against the CPU's, and adds the texts that get keys to `signed_texts`.
std::unique_ptr<DeviceMinHasher> new_gpu_min_hasher(Device& device, const DedupPlan& plan,
                                                    std::atomic<std::uint64_t>& signed_texts,
                                                    const MinHashRoom& room = {});

}  // namespace tokenmill::gpu
