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
  if (record % layers != phase) return false;
  const std::uint64_t in_layer = record / layers;
  const std::uint64_t within = ((in_layer / ranks) * kGoldenRatio) + (std::uint64_t{1} << 63);
  const Wide place =
      (Wide{in_layer % ranks} * shard.weight) + ((Wide{within} * shard.weight) >> 64);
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
  const std::uint64_t ranks = options.world_size;
  const std::uint64_t window = std::min<std::uint64_t>(options.window, shards.size());
  const auto layers =
      static_cast<std::uint64_t>((((Wide{window} * ranks) - 1) / shards.size()) + 1);
  Wide total = 0;
  for (const Shard& shard : shards) total += shard.weight;
  const Wide begin = total * layers * options.rank;
  const Wide end = begin + (total * layers);
  const std::uint64_t key = hash(hash(0, options.seed), 0);

  std::vector<Share> shares;
  auto layer = static_cast<std::uint64_t>(Wide{layers} * options.rank / ranks);
  for (Wide at = total * ranks * layer; at < end; ++layer) {
    for (std::size_t i = 0; i < shards.size() && at < end; ++i) {
      const Shard& shard = shards[shuffled(options, key, shards.size(), i)];
      const Wide size = Wide{shard.weight} * ranks;
      if (at + size > begin) {
        // The phase moves on with each shard, or the first layer would get all that have one
        // record.
        shares.push_back({.shard = shard,
                          .ranks = ranks,
                          .layers = layers,
                          .phase = (layer + i) % layers,
                          .begin = std::max<Wide>(begin - at, 0),
                          .end = std::min(end - at, size)});
      }
      at += size;
    }
  }
  return shares;
}

}  // namespace tokenmill::stream
