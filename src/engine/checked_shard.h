#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>

#include "engine/manifest.h"
#include "formats/origins.h"
#include "formats/shards/shard_reader.h"
#include "formats/shards/token_columns.h"

namespace tokenmill {

// Reads a shard of any format from its start. Throws Error, naming the file, on damage: an id that
// is not in the vocabulary, unsound marks, or counts that are not the manifest's. Doesn't check
// checksums.
class CheckedShard {
 public:
  // The manifest and its shard must outlive it.
  CheckedShard(const std::filesystem::path& folder, const Manifest& manifest,
               const ManifestShard& shard);

  // Refills the batch, as ShardReader does. Returns false at the end.
  bool read(Batch& batch);
  // The number in the shard of the last batch's first document.
  [[nodiscard]] std::uint64_t first() const { return first_; }
  [[nodiscard]] const ArrowType* columns() const { return reader_->columns(); }

 private:
  const Manifest* manifest_;
  const ManifestShard* shard_;
  TokenColumns token_columns_;
  std::filesystem::path path_;
  std::filesystem::path marks_path_;
  std::unique_ptr<ShardReader> reader_;
  std::uint64_t first_ = 0;
  std::uint64_t documents_ = 0;
  std::uint64_t tokens_ = 0;
};

std::unique_ptr<OriginsReader> open_origins(const std::filesystem::path& folder,
                                            const Manifest& manifest, const ManifestShard& shard);

}  // namespace tokenmill
