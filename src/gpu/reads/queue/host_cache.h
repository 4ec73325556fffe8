#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "gpu/reads/queue/page_sets.h"

namespace tokenmill::gpu {

// Pages that the GPU evicted and then needed again. A page is let in only if it was read from the
// disk not long before, so one pass over a corpus takes no memory and pushes nothing out.
class HostCache {
 public:
  // It has whole sets, and none if `bytes` is too little for one.
  HostCache(std::uint64_t bytes, std::uint64_t page_bytes);

  // Copies the page, if it is here.
  bool fetch(std::uint64_t page, std::span<char> out);
  // For each page that was read from the disk.
  void offer(std::uint64_t page, std::span<const char> bytes);

 private:
  struct Frame {
    std::uint64_t tag = 0;  // Page + 1, or 0.
    std::uint32_t place = 0;
    bool is_used = false;
  };
  struct Set {
    std::array<Frame, kSetFrames> frames{};
    // The last that were turned away. A page that comes back later than these would mostly be
    // evicted before its next use.
    std::array<std::uint64_t, 2 * kSetFrames> refused{};
    std::uint8_t hand = 0;
    std::uint8_t next_refused = 0;
  };

  [[nodiscard]] char* bytes_of(const Frame& frame) const {
    return &memory_[frame.place * page_bytes_];
  }

  std::uint64_t page_bytes_;
  std::vector<Set> sets_;
  std::unique_ptr<char[]> memory_;  // Used from the start on; the rest is never touched.
  std::uint32_t places_used_ = 0;
};

}  // namespace tokenmill::gpu
