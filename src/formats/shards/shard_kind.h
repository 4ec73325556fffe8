#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

namespace tokenmill {

// The files of a shard in one format, besides its origins.
struct ShardKind {
  std::string_view name;  // As --format names it.
  std::string_view data;  // The extension of the file that holds the documents.
  // In a flat format, `data` is a header and then tokens end to end, and this file divides them.
  // The other formats hold a record for each document.
  std::string_view index{};
  std::uint64_t header_bytes = 0;

  [[nodiscard]] constexpr bool is_flat() const { return !index.empty(); }
  bool operator==(const ShardKind&) const = default;
};

inline constexpr ShardKind kMegatronShard{"megatron", ".bin", ".idx"};
inline constexpr ShardKind kLlmcShard{"llmc", ".bin", ".ends", 1024};
inline constexpr ShardKind kParquetShard{"parquet", ".parquet"};
inline constexpr ShardKind kArrowShard{"arrow", ".arrow"};
inline constexpr ShardKind kJsonlShard{"jsonl", ".jsonl"};
inline constexpr ShardKind kTfrecordShard{"tfrecord", ".tfrecord"};

inline constexpr std::array kShardKinds{kMegatronShard, kParquetShard,  kArrowShard,
                                        kJsonlShard,    kTfrecordShard, kLlmcShard};

// Null if there is none of that name.
inline const ShardKind* find_shard_kind(std::string_view name) {
  const auto* const found = std::ranges::find(kShardKinds, name, &ShardKind::name);
  return found == kShardKinds.end() ? nullptr : found;
}

}  // namespace tokenmill
