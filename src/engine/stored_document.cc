#include "engine/stored_document.h"

#include <stdexcept>

#include "engine/checked_shard.h"
#include "engine/selection.h"
#include "engine/stored_checks.h"
#include "formats/shards/json_text.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

StoredDocument read_record(const fs::path& folder, const Manifest& manifest,
                           const ManifestShard& shard, std::uint64_t index) {
  check_sizes(folder, shard);
  CheckedShard reader(folder, manifest, shard);
  Batch batch;
  while (reader.read(batch) && reader.first() + batch.rows.size() <= index) {
  }
  const std::size_t row = index - reader.first();
  StoredDocument document;
  document.origin = origin_in(*open_origins(folder, manifest, shard), manifest, shard, index);
  document.fields = as_text(batch.records.slice(row, row + 1));
  if (manifest.token_bytes != 0) {
    const auto tokens = batch.tokens.slice(row, row + 1);
    document.tokens.assign(tokens.begin(), tokens.end());
    const Marks marks = manifest.has_marks() ? marks_of(batch, row, row + 1) : Marks();
    document.marks.assign(marks.begin(), marks.end());
  } else {
    document.text = text_of_record(document.fields, manifest);
  }
  return document;
}

}  // namespace

std::string text_of_record(std::string_view record, const Manifest& manifest) {
  if (manifest.training() != Training::kPretrain) return std::string(record);
  const std::string_view text = find_field(record, manifest.option("text_field"));
  Buffer<char> decoded;
  if (text.starts_with('"')) append_decoded(text, decoded);
  return {decoded.begin(), decoded.end()};
}

StoredDocument stored_document(const fs::path& folder, const Selection& selection,
                               std::uint64_t index) {
  const Manifest manifest = open_manifest(folder);
  if (manifest.kind().is_flat()) {
    const Dataset dataset(folder, selection);
    const Marks marks = dataset.marks(index);
    return {.origin = dataset.origin(index),
            .tokens = dataset[index],
            .marks = {marks.begin(), marks.end()},
            .text = {}};
  }
  for (const ManifestShard& shard : select_shards(manifest.shards, selection, folder)) {
    if (index < shard.documents) return read_record(folder, manifest, shard, index);
    index -= shard.documents;
  }
  throw std::out_of_range("no such document");
}

}  // namespace tokenmill
