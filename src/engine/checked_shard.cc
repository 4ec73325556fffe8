#include "engine/checked_shard.h"

#include "base/bytes.h"
#include "base/quoting.h"
#include "engine/shard_format.h"
#include "engine/stored_checks.h"

namespace tokenmill {

CheckedShard::CheckedShard(const std::filesystem::path& folder, const Manifest& manifest,
                           const ManifestShard& shard)
    : manifest_(&manifest),
      shard_(&shard),
      token_columns_(token_columns(manifest)),
      path_((folder / shard.name) += manifest.kind().data),
      marks_path_(manifest.kind().is_flat() ? (folder / shard.name) += kMaskExtension : path_),
      reader_(shard_reader(manifest.kind(), folder / shard.name, manifest.token_bytes,
                           token_columns_, shard.documents)) {}

bool CheckedShard::read(Batch& batch) {
  batch.clear();
  reader_->read(batch);
  const Buffer<std::uint32_t>& ids = batch.tokens.values;
  first_ = documents_;
  documents_ += batch.rows.size();
  tokens_ += ids.size();
  const bool is_whole = documents_ == shard_->documents && tokens_ == shard_->tokens;
  if (batch.rows.empty() ? !is_whole : documents_ > shard_->documents) {
    throw damaged(path_, "it doesn't have the documents and tokens that the manifest counts");
  }
  if (!ids.empty()) check_ids(bytes_of(ids.data(), ids.size()), 4, *manifest_, path_);
  for (std::size_t row = 0; token_columns_.has_marks() && row < batch.rows.size(); ++row) {
    check_marks(marks_of(batch, row, row + 1), token_columns_.training(), first_ + row,
                marks_path_);
  }
  return !batch.rows.empty();
}

std::unique_ptr<OriginsReader> open_origins(const std::filesystem::path& folder,
                                            const Manifest& manifest, const ManifestShard& shard) {
  return std::make_unique<OriginsReader>(folder / shard.name, shard.file(".ids") != nullptr,
                                         shard.documents, manifest.inputs.size());
}

}  // namespace tokenmill
