#include "engine/overview/shard_texts.h"

#include <cstring>

#include "base/quoting.h"
#include "engine/stored_checks.h"
#include "engine/stored_document.h"

namespace tokenmill {

ShardTexts::ShardTexts(const std::filesystem::path& folder, const Manifest& manifest,
                       const ManifestShard& shard, const TokenizerModel* model,
                       const SideBySide& workers)
    : manifest_(&manifest), model_(model), workers_(&workers), stem_(folder / shard.name) {
  check_sizes(folder, shard);
  if (manifest.kind().is_flat()) {
    flat_ =
        std::make_unique<FlatShard>(manifest.kind(), stem_, manifest.token_bytes, shard.documents);
  } else {
    records_ = std::make_unique<CheckedShard>(folder, manifest, shard);
  }
}

ShardText ShardTexts::at(std::uint64_t index) {
  workers_->stop_if_asked();
  if (flat_) {
    const std::string_view stored = flat_->document(index);
    const unsigned width = manifest_->token_bytes;
    check_ids(stored, width, *manifest_, stem_);
    std::vector<TokenId> ids(stored.size() / width);
    for (std::size_t i = 0; i < ids.size(); ++i) std::memcpy(&ids[i], &stored[i * width], width);
    return decoded(ids);
  }
  while (records_->first() + batch_.rows.size() <= index) {
    workers_->stop_if_asked();
    if (!records_->read(batch_)) throw damaged(stem_, "it has too few documents");
  }
  const std::size_t row = index - records_->first();
  if (model_ != nullptr) return decoded(batch_.tokens.slice(row, row + 1));
  return {.text = text_of_record(as_text(batch_.records.slice(row, row + 1)), *manifest_)};
}

ShardText ShardTexts::decoded(std::span<const TokenId> ids) const {
  return {.text = model_->decode(ids, true), .tokens = ids.size()};
}

}  // namespace tokenmill
