#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string_view>

#include "base/file.h"
#include "formats/shards/shard_kind.h"
#include "formats/shards/shard_reader.h"
#include "formats/shards/token_index.h"

namespace tokenmill {

// A view of `stored`, the content of a flat shard's ShardKind::index. `path` is for messages.
std::unique_ptr<TokenIndex> token_index(const ShardKind& kind, const std::filesystem::path& path,
                                        std::string_view stored, unsigned token_bytes,
                                        std::uint64_t documents, std::uint64_t bin_bytes);

// Maps a shard in a flat format. Throws Error if its header or the index's is damaged.
class FlatShard {
 public:
  FlatShard(const ShardKind& kind, const std::filesystem::path& stem, unsigned token_bytes,
            std::uint64_t documents);

  [[nodiscard]] const TokenIndex& index() const { return *index_; }
  // The document's tokens as stored, aligned for their type.
  [[nodiscard]] std::string_view document(std::uint64_t index) const;

 private:
  MappedFile tokens_;
  MappedFile index_file_;
  std::unique_ptr<TokenIndex> index_;
};

std::unique_ptr<ShardReader> flat_shard_reader(const ShardKind& kind,
                                               const std::filesystem::path& stem,
                                               unsigned token_bytes, std::uint64_t documents,
                                               bool has_marks);

}  // namespace tokenmill
