#include "gpu/device/prefix_sums.h"

#include "gpu/device/launch.h"
#include "gpu/device/prefix_sums_kernels.h"

namespace tokenmill::gpu {
namespace {

std::uint64_t tiles_of(std::uint64_t values) { return (values + kSumTile - 1) / kSumTile; }

}  // namespace

std::uint64_t prefix_sums_scratch(std::uint64_t values) {
  const std::uint64_t tiles = tiles_of(values);
  return tiles <= 1 ? 0 : tiles + prefix_sums_scratch(tiles);
}

void prefix_sums(Stream& stream, Span<std::uint32_t> values, Span<std::uint32_t> scratch) {
  const std::uint64_t tiles = tiles_of(values.size());
  Span<std::uint32_t> before;
  if (tiles > 1) {
    before = scratch.part(0, tiles);
    launch(stream, tiles, SumTiles{values, before});
    prefix_sums(stream, before, scratch.part(tiles, scratch.size() - tiles));
  }
  launch(stream, tiles, SumWithinTiles{values, before});
}

}  // namespace tokenmill::gpu
