#include "gpu/reads/queue/host_cache.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace tokenmill::gpu {

HostCache::HostCache(std::uint64_t bytes, std::uint64_t page_bytes)
    : page_bytes_(page_bytes),
      sets_(std::min<std::uint64_t>(bytes / page_bytes, UINT32_MAX) / kSetFrames),
      memory_(std::make_unique_for_overwrite<char[]>(sets_.size() * kSetFrames * page_bytes)) {}

bool HostCache::fetch(std::uint64_t page, std::span<char> out) {
  if (sets_.empty()) return false;
  for (Frame& frame : sets_[set_of(page, sets_.size())].frames) {
    if (frame.tag != page + 1) continue;
    frame.is_used = true;
    std::memcpy(out.data(), bytes_of(frame), page_bytes_);
    return true;
  }
  return false;
}

void HostCache::offer(std::uint64_t page, std::span<const char> bytes) {
  if (sets_.empty()) return;
  Set& set = sets_[set_of(page, sets_.size())];
  if (std::ranges::count(set.refused, page + 1) == 0) {
    set.refused[set.next_refused++ % set.refused.size()] = page + 1;
    return;
  }
  while (std::exchange(set.frames[set.hand % kSetFrames].is_used, false)) ++set.hand;
  Frame& frame = set.frames[set.hand++ % kSetFrames];
  if (frame.tag == 0) frame.place = places_used_++;
  frame.tag = page + 1;
  std::memcpy(bytes_of(frame), bytes.data(), page_bytes_);
}

}  // namespace tokenmill::gpu
