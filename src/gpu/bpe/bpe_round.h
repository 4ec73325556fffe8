#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "gpu/bpe/bpe_tables.h"

namespace tokenmill::gpu {

// Collects plain texts, and encodes them with one copy to the device and one wait. One worker's.
class BpeRound {
 public:
  // Enough for a batch of the usual size.
  static constexpr std::size_t kUsualBytes = std::size_t{1280} << 10;

  struct Result {
    std::string_view text;  // Each one that was added, with kTextEnd after it.
    std::span<const std::uint32_t> ids;
    // For each kTextEnd, and each stretch that is too long and has no ids here: how many ids come
    // before it, and its place in `text`.
    std::span<const std::uint32_t> stops;
  };

  // All its memory is allocated here, for texts of about so many bytes.
  BpeRound(const BpeTables& tables, std::size_t bytes);

  [[nodiscard]] bool is_empty() const { return size_ == 0; }
  // The most that the next text may have.
  [[nodiscard]] std::size_t room() const;
  void add(std::string_view text);
  // The result is good until the next add(), which starts another round.
  Result run();

 private:
  void start_kernels(std::size_t size);

  const BpeTables* tables_;
  std::size_t size_ = 0;
  std::size_t texts_ = 0;

  PinnedArray<char> host_text_;
  PinnedArray<std::uint32_t> host_result_;
  PinnedArray<std::uint32_t> host_sizes_;
  DeviceArray<char> text_;
  DeviceArray<std::uint32_t> ids_;
  DeviceArray<std::uint32_t> queue_;
  DeviceArray<std::uint32_t> queued_;
  DeviceArray<std::uint32_t> trees_;  // And then the result.
  DeviceArray<std::uint32_t> counts_;
  DeviceArray<std::uint32_t> sum_scratch_;
  std::unique_ptr<Event> done_;
  std::unique_ptr<Stream> stream_;  // Last, so that its work ends before the memory goes.
};

}  // namespace tokenmill::gpu
