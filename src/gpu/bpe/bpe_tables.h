#pragma once

#include <cstdint>

#include "gpu/bpe/lookups.h"
#include "gpu/device/memory.h"
#include "tokenizer/split/pattern.h"

namespace tokenmill {
struct Bpe;
}

namespace tokenmill::gpu {

// A byte-level BPE model on a device. Immutable, and shared by all workers.
class BpeTables {
 public:
  BpeTables(Device& device, const Bpe& bpe, const Pattern& pattern);

  [[nodiscard]] Device& device() const { return *device_; }
  [[nodiscard]] const Pattern& pattern() const { return pattern_; }
  [[nodiscard]] Span<const std::uint8_t> classes() const { return classes_.span(); }
  [[nodiscard]] Span<const std::uint32_t> byte_ids() const { return byte_ids_.span(); }
  [[nodiscard]] PairRanks pairs() const { return {pair_slots_.span(), merged_.span()}; }
  [[nodiscard]] WholePieces wholes() const { return {whole_slots_.span(), whole_bytes_.span()}; }

 private:
  void add_bytes(Stream& stream, const Bpe& bpe);
  void add_pairs(Stream& stream, const Bpe& bpe);
  void add_wholes(Stream& stream, const Bpe& bpe);

  Device* device_;
  Pattern pattern_;
  DeviceArray<std::uint8_t> classes_;
  DeviceArray<std::uint32_t> byte_ids_;
  DeviceArray<std::uint64_t> pair_slots_;
  DeviceArray<std::uint32_t> merged_;
  DeviceArray<WholePieces::Slot> whole_slots_;
  DeviceArray<char> whole_bytes_;
};

}  // namespace tokenmill::gpu
