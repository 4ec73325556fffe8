#include "loader/remote/remote_shard.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "base/quoting.h"
#include "engine/layout.h"
#include "formats/shards/marks.h"
#include "loader/order/permutation.h"

namespace tokenmill::loader {
namespace {

// No document is empty, so there are no more of them than tokens.
std::uint64_t head_documents(const ShardInfo& shard) {
  return std::min(shard.folder->head_tokens, shard.layout.documents);
}

std::uint64_t head_bytes(const ShardInfo& shard, std::string_view extension) {
  const std::uint64_t tokens = shard.folder->head_tokens;
  if (extension == kMaskExtension) return tokens;
  if (extension == ".ends") return 8 * head_documents(shard);
  if (extension == ".idx") return kIdxHeaderBytes + (4 * head_documents(shard));
  return shard.layout.header_bytes() + (tokens * shard.layout.token_bytes());
}

std::uint64_t bytes_in(const ShardInfo& shard, ShardPart part) {
  std::uint64_t bytes = 0;
  for (const RemoteFile& file : remote_files(shard, part)) bytes += file.bytes;
  return bytes;
}

// As cache_size takes it, rounded up.
std::string spelled(std::uint64_t bytes) {
  int shift = 30;
  while (shift > 10 && bytes >> shift < 10) shift -= 10;
  return '"' + std::to_string(divide_up(bytes, std::uint64_t{1} << shift)) +
         "KMG"[(shift / 10) - 1] + '"';
}

std::uint64_t bytes_in(const Source& source) {
  std::uint64_t bytes = 0;
  for (const ShardInfo& shard : source.shards) bytes += bytes_in(shard, ShardPart::kWhole);
  return bytes;
}

// The most that the rows of so many of its shards read.
std::uint64_t most_read_by(const PackedSource& packed, std::uint64_t count) {
  const std::vector<ShardInfo>& shards = packed.source().shards;
  std::vector<std::uint64_t> sizes(shards.size());
  for (std::size_t i = 0; i < shards.size(); ++i) {
    if (packed.packs_across_shards()) {
      for (const ShardUse use : packed.shards_read_by(i))
        sizes[i] += bytes_in(*use.shard, use.part);
    } else {
      sizes[i] = bytes_in(shards[i], ShardPart::kWhole) + bytes_in(shards[i], ShardPart::kHead);
    }
  }
  std::ranges::sort(sizes, std::greater{});
  sizes.resize(std::min<std::size_t>(sizes.size(), count));
  return std::min(std::reduce(sizes.begin(), sizes.end()), bytes_in(packed.source()));
}

}  // namespace

RemoteFile remote_file(const ShardInfo& shard, std::string_view extension, ShardPart part) {
  const FileSummary& listed = *shard.listed->file(extension);
  return {.folder = shard.folder,
          .url = Layout{shard.folder->path}.file_of(*shard.listed, listed),
          .checksum = listed.checksum,
          .size = listed.bytes,
          .bytes = part == ShardPart::kHead ? std::min(listed.bytes, head_bytes(shard, extension))
                                            : listed.bytes};
}

std::vector<RemoteFile> remote_files(const ShardInfo& shard, ShardPart part) {
  std::vector files{remote_file(shard, ".bin", part),
                    remote_file(shard, shard.index_extension(), part)};
  if (shard.has_mask()) files.push_back(remote_file(shard, kMaskExtension, part));
  return files;
}

std::vector<std::uint64_t> head_ends(const ShardInfo& shard, const RangeReader& index) {
  std::vector<std::uint64_t> ends(head_documents(shard));
  if (shard.layout.division == Division::kEnds) {
    index.read_values(0, std::span(ends));
  } else {
    std::vector<std::uint32_t> lengths(ends.size());
    index.read_values(kIdxHeaderBytes, std::span(lengths));
    std::inclusive_scan(lengths.begin(), lengths.end(), ends.begin(), std::plus{},
                        std::uint64_t{0});
  }
  index.check_unchanged();
  if (ends.empty() || !std::ranges::is_sorted(ends) || ends.back() > shard.layout.tokens ||
      ends.back() < std::min(shard.folder->head_tokens, shard.layout.tokens)) {
    throw damaged(shard.stem + std::string(shard.index_extension()), "it is damaged");
  }
  return ends;
}

bool check_cache_size(const std::vector<Source>& sources, const LoaderOptions& options) {
  std::uint64_t all = 0;
  std::uint64_t most = 0;
  std::string_view largest;
  for (const Source& source : sources) {
    if (!source.is_remote()) continue;
    for (const ShardInfo& shard : source.shards) {
      const std::uint64_t bytes = bytes_in(shard, ShardPart::kWhole);
      all += bytes;
      if (bytes > most) largest = shard.stem;
      most = std::max(most, bytes);
    }
  }
  if (most <= options.cache_size) return all <= options.cache_size;
  throw UsageError(printable(largest) +
                   ": this shard is larger than the cache; raise cache_size to " + spelled(most) +
                   " or more");
}

void warn_of_small_cache(std::span<const PackedSource> sources,
                         std::span<const std::uint64_t> epoch_samples, const LoaderOptions& options,
                         Warnings& warnings) {
  const std::uint64_t window = options.shuffle == Shuffle::kBlock ? options.window : 1;
  std::uint64_t all = 0;
  std::uint64_t at_once = 0;  // The window being read, and the next.
  bool packs_across_shards = false;
  bool takes_subset = false;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const PackedSource& packed = sources[i];
    if (!packed.source().is_remote()) continue;
    all += bytes_in(packed.source());
    at_once += most_read_by(packed, 2 * window);
    packs_across_shards |= packed.packs_across_shards();
    takes_subset |= packed.rows() != 0 && epoch_samples[i] % packed.rows() != 0;
  }
  const auto warn = [&warnings](const std::string& message) {
    warnings.raise(Warnings::kSmallCache, message);
  };
  if (options.shuffle == Shuffle::kGlobal) {
    warn(
        "shuffle=\"global\" reads from all shards at once, and those on S3 don't fit the cache, so "
        "they are fetched over and over; pass shuffle=\"block\", or raise cache_size to " +
        spelled(all));
  } else if (at_once > options.cache_size && packs_across_shards) {
    warn(
        "packing=\"best_fit\" fills a row with conversations from many shards, and the cache has "
        "no room for those, so they can be fetched over and over; pass packing=\"pad\", or raise "
        "cache_size to " +
        spelled(at_once));
  } else if (at_once > options.cache_size) {
    warn(
        "the cache has no room for both the shards being read and the next ones, so training "
        "waits for them, and some are fetched twice; raise cache_size to " +
        spelled(at_once) + (window > 1 ? ", or lower window" : ""));
  } else if (takes_subset && options.shuffle == Shuffle::kBlock) {
    // A subset's stretches straddle the shards' ends.
    warn(
        "with resample, a window also reads a row from shards outside it, so many are fetched "
        "twice, and training waits for them; to avoid that, raise cache_size to " +
        spelled(all));
  }
}

}  // namespace tokenmill::loader
