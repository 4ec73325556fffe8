#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "base/huge_array.h"
#include "engine/dedup/workspace.h"

namespace tokenmill {

// Sorts by the highest bits that differ, and then each share by the next. The time is linear
// however the values are spread. `spare` is as long as `records`.
template <std::size_t N>
void radix_sort(std::span<Record<N>> records, Record<N>* spare, Workspace& workspace,
                std::size_t word = 0) {
  constexpr std::size_t kFew = 32;
  constexpr unsigned kMostBits = 11;
  workspace.pulse(records.size());
  if (records.size() <= kFew) {
    std::ranges::sort(records);
    return;
  }
  std::uint64_t differing = 0;
  for (;; ++word) {
    if (word == N) return;
    for (const Record<N>& record : records) differing |= record[word] ^ records[0][word];
    if (differing != 0) break;
  }
  const unsigned width = std::bit_width(differing);
  const auto bits =
      std::min<unsigned>({kMostBits, width, static_cast<unsigned>(std::bit_width(records.size()))});
  const auto digit = [=](const Record<N>& record) {
    return (record[word] >> (width - bits)) & ((1U << bits) - 1);
  };
  std::vector<std::uint32_t> ends(std::size_t{1} << bits);
  for (const Record<N>& record : records) ++ends[digit(record)];
  std::uint32_t begin = 0;
  for (std::uint32_t& count : ends) begin += std::exchange(count, begin);
  for (const Record<N>& record : records) spare[ends[digit(record)]++] = record;
  begin = 0;
  for (const std::uint32_t end : ends) {
    std::copy(spare + begin, spare + end, records.data() + begin);
    if (end - begin > 1) {
      radix_sort(records.subspan(begin, end - begin), spare + begin, workspace, word);
    }
    begin = end;
  }
}

// Takes any number of records, and gives the distinct ones in order. What doesn't fit in `memory`
// goes through sorted runs on disk.
template <std::size_t N>
class Sorter {
 public:
  Sorter(Workspace& workspace, std::uint64_t memory)
      : workspace_(&workspace),
        most_held_(std::clamp<std::uint64_t>(memory / 2 / sizeof(Record<N>), 256, kLongestRun)),
        most_merged_(std::clamp<std::uint64_t>(memory / Tape<N>::kBufferBytes, 4, 1024)),
        tape_(workspace) {}
  Sorter(const Sorter&) = delete;
  Sorter& operator=(const Sorter&) = delete;

  void add(const Record<N>& record) {
    if (held_.size() == 0) held_ = HugeArray<Record<N>>(most_held_);
    if (count_ == most_held_) spill();
    held_[count_++] = record;
  }

  // Null at the end. Valid until the next call. After the first, nothing may be added.
  const Record<N>* next() {
    if (!std::exchange(giving_, true)) begin_giving();
    workspace_->pulse();
    if (merge_) return merge_->next();
    return taken_ < count_ ? &held_[taken_++] : nullptr;
  }

 private:
  // Keeps the time between two pulses short.
  static constexpr std::uint64_t kLongestRun = std::uint64_t{1} << 23;

  using Run = std::pair<std::uint64_t, std::uint64_t>;

  class Merge {
   public:
    // Takes the first `count` runs.
    Merge(const Tape<N>& tape, std::deque<Run>& runs, std::size_t count) {
      for (std::size_t i = 0; i < count; ++i, runs.pop_front()) {
        readers_.emplace_back(tape, runs.front().first, runs.front().second);
        advance(i);
      }
    }

    const Record<N>* next() {
      while (!heads_.empty()) {
        std::ranges::pop_heap(heads_, std::greater());
        const auto [record, reader] = heads_.back();
        heads_.pop_back();
        advance(reader);
        if (last_ != record) return &last_.emplace(record);
      }
      return nullptr;
    }

   private:
    void advance(std::size_t reader) {
      const Record<N>* const record = readers_[reader].next();
      if (record == nullptr) return;
      heads_.emplace_back(*record, reader);
      std::ranges::push_heap(heads_, std::greater());
    }

    std::vector<typename Tape<N>::Reader> readers_;
    std::vector<std::pair<Record<N>, std::size_t>> heads_;
    std::optional<Record<N>> last_;
  };

  void sort_held() {
    if (spare_.size() < count_) spare_ = HugeArray<Record<N>>(count_);
    radix_sort<N>({held_.data(), count_}, spare_.data(), *workspace_);
    const auto same = [](const Record<N>& one, const Record<N>& other) {
      return one[0] == other[0] && one == other;  // The first test saves most calls of memcmp.
    };
    count_ = std::unique(held_.data(), held_.data() + count_, same) - held_.data();
  }

  void spill() {
    sort_held();
    runs_.emplace_back(tape_.size(), tape_.size() + count_);
    for (const Record<N>& record : std::span(held_.data(), std::exchange(count_, 0))) {
      tape_.add(record);
      workspace_->pulse();
    }
  }

  void begin_giving() {
    runs_.empty() ? sort_held() : spill();
    spare_ = {};
    if (runs_.empty()) return;
    held_ = {};
    while (runs_.size() > most_merged_) {
      const std::uint64_t begin = tape_.size();
      Merge merge(tape_, runs_, std::min(most_merged_, runs_.size() - most_merged_ + 1));
      while (const Record<N>* const record = merge.next()) tape_.add(*record);
      runs_.emplace_back(begin, tape_.size());
    }
    merge_.emplace(tape_, runs_, runs_.size());
  }

  Workspace* workspace_;
  std::size_t most_held_;
  std::size_t most_merged_;
  HugeArray<Record<N>> held_;  // Only the pages that are used cost memory.
  HugeArray<Record<N>> spare_;
  std::size_t count_ = 0;
  Tape<N> tape_;
  std::deque<Run> runs_;
  bool giving_ = false;
  std::size_t taken_ = 0;
  std::optional<Merge> merge_;
};

}  // namespace tokenmill
