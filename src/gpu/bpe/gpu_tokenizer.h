#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "gpu/bpe/bpe_round.h"
#include "gpu/bpe/bpe_tables.h"
#include "stages/accelerator.h"
#include "tokenizer/bpe/byte_level_model.h"

namespace tokenmill::gpu {

// Splits and merges on a device. Added tokens, NFC and the post-processor stay on the CPU.
class GpuTokenizer {
 public:
  // The model must outlive it. Throws as Accelerator::load does.
  GpuTokenizer(Device& device, const TokenizerModel& model);

  // Any thread may ask for one, which this must outlive. It checks its first ids against the CPU's.
  std::unique_ptr<DeviceEncoder> new_encoder(std::size_t round_bytes = BpeRound::kUsualBytes);

  // Of plain text, by all its encoders so far.
  [[nodiscard]] std::uint64_t bytes_on_device() const { return bytes_on_device_; }
  [[nodiscard]] std::uint64_t bytes_left_to_cpu() const { return bytes_left_to_cpu_; }

 private:
  friend class GpuEncoder;

  ByteLevelParts parts_;
  BpeTables tables_;
  std::atomic<std::uint64_t> bytes_on_device_ = 0;
  std::atomic<std::uint64_t> bytes_left_to_cpu_ = 0;
};

}  // namespace tokenmill::gpu
