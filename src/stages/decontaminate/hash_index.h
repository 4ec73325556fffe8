#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace tokenmill {

// Maps well-mixed hashes to small values. It is made for lookups that nearly all miss: those read
// one word of a Bloom filter, which is small enough to stay in the cache.
class HashIndex {
 public:
  struct Entry {
    std::uint64_t hash;
    std::uint64_t value;

    auto operator<=>(const Entry&) const = default;
  };

  void add(std::uint64_t hash, std::uint64_t value);
  // Once, after the last add().
  void finish();

  [[nodiscard]] bool empty() const { return entries_.empty(); }

  // By rising value.
  [[nodiscard]] std::span<const Entry> find(std::uint64_t hash) const {
    const std::uint64_t bits = filter_bits(hash);
    if ((filter_[hash >> shift_] & bits) != bits) [[likely]] {
      return {};
    }
    return search(hash);
  }

 private:
  static std::uint64_t filter_bits(std::uint64_t hash) {
    const auto bit = [hash](int from) { return std::uint64_t{1} << (hash >> from & 63); };
    return bit(0) | bit(6) | bit(12) | bit(18);
  }

  void compact();
  [[nodiscard]] std::span<const Entry> search(std::uint64_t hash) const;

  std::vector<Entry> entries_;
  std::size_t compacted_ = 0;  // How many of them are sorted and distinct.
  // A hash's top bits are its bucket, which has a word of the filter and a run of the entries.
  int shift_ = 63;
  std::vector<std::uint64_t> filter_;
  std::vector<std::size_t> starts_;
};

}  // namespace tokenmill
