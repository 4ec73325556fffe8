#pragma once

#include <algorithm>
#include <cstdint>

#include "gpu/device/launch.h"
#include "gpu/device/memory.h"
#include "gpu/reads/move_bytes.h"
#include "gpu/reads/read_path.h"
#include "loader/io/page_buffer.h"

namespace tokenmill::gpu {

// Memory that starts on a page, so that a disk can read into it.
template <Memory Kind>
class Pages {
 public:
  Pages() = default;
  Pages(Device& device, std::uint64_t bytes, std::uint64_t alignment = loader::kPageBytes)
      : array_(device, bytes + alignment),
        lead_((0 - reinterpret_cast<std::uintptr_t>(array_.span().address())) % alignment),
        bytes_(bytes) {}

  [[nodiscard]] Span<std::byte> span() const { return array_.span().part(lead_, bytes_); }
  [[nodiscard]] std::span<char> on_host() const {
    return {reinterpret_cast<char*>(array_.on_host().data()) + lead_, bytes_};
  }

 private:
  Array<std::byte, Kind> array_;
  std::uint64_t lead_ = 0;
  std::uint64_t bytes_ = 0;
};

// Takes a part's ranges from where they were staged to where they belong, in one launch.
class Scatter {
 public:
  Scatter() = default;
  Scatter(Device& device, const PartLimits& limits) : moves_(device, limits.pages) {}

  void clear() { count_ = 0; }

  void add(std::uint64_t staged_at, const FileRange& range) {
    for (std::uint64_t done = 0; done < range.bytes; done += loader::kPageBytes) {
      moves_.on_host()[count_++] = {
          .to = range.to + done,
          .from = static_cast<std::uint32_t>(staged_at + done),
          .bytes = static_cast<std::uint32_t>(std::min(range.bytes - done, loader::kPageBytes))};
    }
  }

  void enqueue(Stream& stream, Span<const std::byte> staged, Span<std::byte> to) const {
    launch(stream, count_ * kWarpThreads, ScatterBytes{moves_.first(count_), staged, to});
  }

 private:
  PinnedArray<Move> moves_;
  std::uint64_t count_ = 0;
};

}  // namespace tokenmill::gpu
