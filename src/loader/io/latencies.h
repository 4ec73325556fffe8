#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

namespace tokenmill::loader {

// Counts nanoseconds in buckets, 32 for each power of two.
class Latencies {
 public:
  void add(std::uint64_t nanoseconds) {
    const auto shift = static_cast<unsigned>(std::bit_width(nanoseconds >> (kBits + 1)));
    ++counts_[(shift << kBits) + (nanoseconds >> shift)];
    ++count_;
  }

  void add(const Latencies& others) {
    for (std::size_t i = 0; i < counts_.size(); ++i) counts_[i] += others.counts_[i];
    count_ += others.count_;
  }

  [[nodiscard]] std::uint64_t count() const { return count_; }

  // The middle of the bucket that brings the count up to this share.
  [[nodiscard]] double seconds_at(double share) const {
    std::size_t bucket = 0;
    for (std::uint64_t seen = counts_[0];
         static_cast<double>(seen) < share * static_cast<double>(count_);) {
      seen += counts_[++bucket];
    }
    const std::size_t shift = std::max<std::size_t>(bucket >> kBits, 1) - 1;
    const auto width = static_cast<double>(std::uint64_t{1} << shift);
    return (static_cast<double>(bucket - (shift << kBits)) + 0.5) * width * 1e-9;
  }

 private:
  static constexpr unsigned kBits = 5;

  std::array<std::uint64_t, (64 - kBits + 1) << kBits> counts_{};
  std::uint64_t count_ = 0;
};

}  // namespace tokenmill::loader
