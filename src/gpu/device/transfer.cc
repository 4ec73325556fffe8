#include "gpu/device/transfer.h"

#include <algorithm>
#include <cstring>

namespace tokenmill::gpu {
namespace {

constexpr std::size_t kMostPinned = std::size_t{16} << 20;

}  // namespace

void upload_bytes(Device& device, Stream& stream, Span<std::byte> to,
                  std::span<const std::byte> from) {
  const PinnedArray<std::byte> pinned(device, std::min(from.size(), kMostPinned));
  for (std::size_t done = 0; done < from.size(); done += kMostPinned) {
    const std::size_t size = std::min(from.size() - done, kMostPinned);
    std::memcpy(pinned.on_host().data(), &from[done], size);
    copy(stream, to.part(done, size), pinned.first(size));
    stream.finish();
  }
  if (from.empty()) stream.finish();
}

void download_bytes(Device& device, Stream& stream, std::span<std::byte> to,
                    Span<const std::byte> from) {
  const PinnedArray<std::byte> pinned(device, std::min(to.size(), kMostPinned));
  for (std::size_t done = 0; done < to.size(); done += kMostPinned) {
    const std::size_t size = std::min(to.size() - done, kMostPinned);
    copy(stream, pinned.span(), from.part(done, size));
    stream.finish();
    std::memcpy(&to[done], pinned.on_host().data(), size);
  }
  if (to.empty()) stream.finish();
}

}  // namespace tokenmill::gpu
