#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <random>
#include <vector>

namespace tokenmill::filters {

// A map from 64-bit hashes, which stand for their strings: two of a million strings are confused
// with a chance of one in 18 million. A new entry's Value is zero.
template <typename Value>
class HashTable {
 public:
  HashTable() { clear(0); }

  void clear(std::size_t expected) {
    constexpr std::size_t kMostAtFirst = 1 << 16;  // Most of a huge text may be repeats.
    resize(std::bit_ceil(std::clamp<std::size_t>(expected * 3, 16, kMostAtFirst)));
    size_ = 0;
  }

  Value& operator[](std::uint64_t hash) {
    if (size_ * 2 >= slots_.size()) grow();
    Slot& slot = slots_[place_of(hash | 1)];
    size_ += slot.key == 0 ? 1 : 0;
    slot.key = hash | 1;
    return slot.value;
  }

  // Returns whether it is new.
  bool insert(std::uint64_t hash) {
    const std::size_t before = size_;
    (*this)[hash];
    return size_ != before;
  }

  [[nodiscard]] const Value* find(std::uint64_t hash) const {
    const Slot& slot = slots_[place_of(hash | 1)];
    return slot.key == 0 ? nullptr : &slot.value;
  }

 private:
  struct Slot {
    std::uint64_t key = 0;  // 0 if the slot is free.
    [[no_unique_address]] Value value{};
  };

  // Random, so that no text can be made to pile its keys up. It has no effect on any result.
  static std::uint64_t spreader() {
    static const std::uint64_t odd = std::mt19937_64(std::random_device()())() | 1;
    return odd;
  }

  [[nodiscard]] std::size_t place_of(std::uint64_t key) const {
    std::size_t place = key * spreader_ >> shift_;
    while (slots_[place].key != 0 && slots_[place].key != key) {
      place = (place + 1) & (slots_.size() - 1);
    }
    return place;
  }

  void resize(std::size_t slots) {
    slots_.assign(slots, Slot{});
    shift_ = 64 - std::countr_zero(slots);
  }

  [[gnu::noinline]] void grow() {
    std::vector<Slot> old;
    old.swap(slots_);
    resize(old.size() * 2);
    for (const Slot& slot : old) {
      if (slot.key != 0) slots_[place_of(slot.key)] = slot;
    }
  }

  std::vector<Slot> slots_;
  std::size_t size_ = 0;
  std::uint64_t spreader_ = spreader();
  int shift_ = 0;
};

struct NoValue {};
using HashSet = HashTable<NoValue>;

}  // namespace tokenmill::filters
