#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

#include "engine/checked_shard.h"
#include "engine/side_by_side.h"
#include "formats/shards/flat_shard.h"
#include "tokenizer/model.h"

namespace tokenmill {

struct ShardText {
  std::string text;  // Decoded without special tokens, if the shard has tokens.
  std::uint64_t tokens = 0;
};

// Some documents of a shard in any format. What it is given must outlive it.
class ShardTexts {
 public:
  // `model` is null if the shards hold text.
  ShardTexts(const std::filesystem::path& folder, const Manifest& manifest,
             const ManifestShard& shard, const TokenizerModel* model, const SideBySide& workers);

  // `index` never goes back: only a flat format can skip the documents between.
  ShardText at(std::uint64_t index);

 private:
  [[nodiscard]] ShardText decoded(std::span<const TokenId> ids) const;

  const Manifest* manifest_;
  const TokenizerModel* model_;
  const SideBySide* workers_;
  std::filesystem::path stem_;
  std::unique_ptr<FlatShard> flat_;
  std::unique_ptr<CheckedShard> records_;
  Batch batch_;
};

}  // namespace tokenmill
