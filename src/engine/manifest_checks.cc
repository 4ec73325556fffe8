#include "engine/manifest_checks.h"

#include <algorithm>

#include "formats/shards/marks.h"

namespace tokenmill {
namespace {

bool is_plain_name(std::string_view name) {
  return !name.empty() && name != "." && name != ".." &&
         name.find_first_of(std::string_view("/\0", 2)) == std::string_view::npos;
}

// In its split's folder or in its domain's, so that it can't lead out of the output folder.
bool is_in_place(const ManifestShard& shard) {
  if (shard.split != kTrain && shard.split != kVal) return false;
  std::string_view name = shard.name;
  if (!name.starts_with(shard.split + '/')) return false;
  name.remove_prefix(shard.split.size() + 1);
  const std::size_t slash = name.find('/');
  if (slash == std::string_view::npos) return shard.domain.empty() && is_plain_name(name);
  return name.substr(0, slash) == domain_folder(shard.domain) &&
         is_plain_name(name.substr(slash + 1));
}

bool is_sound(const ManifestShard& shard, const ShardKind& kind, unsigned token_bytes) {
  const FileSummary* const data = shard.file(kind.data);
  if (!is_in_place(shard) || !std::ranges::all_of(shard.files, is_plain_name, &FileSummary::name) ||
      data == nullptr || shard.file(".origins") == nullptr) {
    return false;
  }
  if (token_bytes == 0) return shard.tokens == 0;
  if (shard.documents > shard.tokens) return false;
  if (!kind.is_flat()) return true;
  return shard.file(kind.index) != nullptr && data->bytes >= kind.header_bytes &&
         data->bytes % token_bytes == 0 &&
         (data->bytes - kind.header_bytes) / token_bytes == shard.tokens;
}

// A mask that the recipe doesn't announce would be ignored, and every token trained.
bool has_right_mask(const ManifestShard& shard, bool needs_one) {
  const FileSummary* const mask = shard.file(kMaskExtension);
  return mask == nullptr ? !needs_one : needs_one && mask->bytes == shard.tokens;
}

}  // namespace

bool is_consistent(const Manifest& manifest) {
  const ShardKind& kind = manifest.kind();
  const bool has_tokens = manifest.token_bytes != 0;
  if (has_tokens == manifest.tokenizer.checksum.empty() || (kind.is_flat() && !has_tokens)) {
    return false;
  }
  if (!std::ranges::all_of(manifest.logs, is_plain_name, &FileSummary::name)) return false;
  const std::uint64_t most_ids = std::uint64_t{1} << (manifest.token_bytes == 2 ? 16 : 31);
  if (manifest.tokenizer.vocab_size > most_ids) return false;
  std::uint64_t documents = manifest.counts.documents;
  std::uint64_t tokens = manifest.counts.tokens;
  const bool has_masks = kind.is_flat() && manifest.has_marks();
  std::string_view previous;
  for (const ManifestShard& shard : manifest.shards) {
    if (shard.documents > documents || shard.tokens > tokens || shard.name <= previous ||
        !is_sound(shard, kind, manifest.token_bytes) || !has_right_mask(shard, has_masks)) {
      return false;
    }
    documents -= shard.documents;
    tokens -= shard.tokens;
    previous = shard.name;
  }
  return documents == 0 && tokens == 0;
}

}  // namespace tokenmill
