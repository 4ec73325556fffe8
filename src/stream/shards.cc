#include "stream/shards.h"

#include <algorithm>

namespace tokenmill::stream {

using loader::hash;
using loader::Wide;

namespace {

constexpr std::uint64_t kUnknownSize = std::uint64_t{16} << 20;
constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;

std::uint64_t text_in_a_byte(const InputFile& input) {
  if (input.codec != Codec::kNone) return 3;
  return input.format == "parquet" ? 2 : 1;
}

}  // namespace

// Records take turns among `ranks` equal stretches of the shard, so that those of a lone shard go
// round the ranks. Within a stretch, steps of the golden ratio spread any number of them evenly.
bool Share::has(std::uint64_t record) const {
  const std::uint64_t within = ((record / ranks) * kGoldenRatio) + (std::uint64_t{1} << 63);
  const Wide place = (Wide{record % ranks} * shard.weight) + ((Wide{within} * shard.weight) >> 64);
  return place >= begin && place < end;
}

void add_shards(const InputFile& input, std::uint64_t number,
                const std::vector<std::uint64_t>& cuts, std::vector<Shard>& shards) {
  if (input.bytes == 0 && input.location->can_seek()) return;
  for (std::size_t i = 0; i < cuts.size(); ++i) {
    const Range range{number, cuts[i], i + 1 < cuts.size() ? cuts[i + 1] : input.bytes};
    const std::uint64_t bytes = input.bytes == 0 ? kUnknownSize : range.end - range.begin;
    shards.push_back({range, bytes * text_in_a_byte(input)});
  }
}

std::vector<Share> shares_of_rank(const std::vector<Shard>& shards, const LoaderOptions& options) {
  Wide total = 0;
  for (const Shard& shard : shards) total += shard.weight;
  const Wide begin = total * options.rank;
  const std::uint64_t key = hash(hash(0, options.seed), 0);

  std::vector<Share> shares;
  Wide at = 0;
  for (std::size_t i = 0; i < shards.size() && at < begin + total; ++i) {
    const Shard& shard = shards[shuffled(options, key, shards.size(), i)];
    const Wide size = Wide{shard.weight} * options.world_size;
    if (at + size > begin) {
      shares.push_back({.shard = shard,
                        .ranks = options.world_size,
                        .begin = std::max<Wide>(begin - at, 0),
                        .end = std::min(begin + total - at, size)});
    }
    at += size;
  }
  return shares;
}

}  // namespace tokenmill::stream
