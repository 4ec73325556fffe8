#include "engine/stored_checks.h"

#include <algorithm>
#include <system_error>

#include "base/bytes.h"
#include "base/quoting.h"
#include "engine/layout.h"
#include "engine/remote_storage.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

template <typename T>
std::uint64_t largest(std::string_view stored) {
  T most = 0;
  for (std::size_t at = 0; at < stored.size(); at += sizeof(T)) {
    most = std::max(most, number_at<T>(stored, at));
  }
  return most;
}

}  // namespace

Manifest open_manifest(const fs::path& folder) {
  if (is_remote(folder)) {
    throw file_error(
        folder,
        "a prepared folder is read from a local disk; copy it there first, as with `aws s3 sync`");
  }
  const Layout layout{folder};
  std::error_code error;
  if (fs::exists(layout.manifest(), error)) return read_manifest(layout.manifest());
  if (fs::exists(layout.unfinished(), error)) {
    throw file_error(folder, "its run has not finished; run the command that began it again");
  }
  throw file_error(folder, "it has no manifest.json; give a folder that `prepare` wrote");
}

TokenColumns token_columns(const Manifest& manifest) {
  return manifest.token_bytes == 0 ? TokenColumns() : TokenColumns(manifest.training());
}

void require_flat(const Manifest& manifest, const fs::path& folder) {
  if (manifest.token_bytes == 0) {
    throw file_error(folder, "it holds text, not tokens; run `tokenmill prepare` on its shards");
  }
  if (manifest.kind().is_flat()) return;
  if (manifest.training() == Training::kDpo) {
    throw file_error(folder, "its " + manifest.format +
                                 " shards hold pairs without their masks; run `tokenmill prepare` "
                                 "again with --format megatron");
  }
  throw file_error(folder, "its " + manifest.format +
                               " shards can't be read in place; rewrite them with "
                               "`tokenmill convert FOLDER -o NEW --format megatron`");
}

void check_sizes(const fs::path& folder, const ManifestShard& shard) {
  for (const FileSummary& file : shard.files) {
    const fs::path path = (folder / shard.name).parent_path() / file.name;
    std::error_code error;
    const std::uint64_t size = fs::file_size(path, error);
    if (error == std::errc::no_such_file_or_directory) throw damaged(path, "it is missing");
    if (error) throw system_failure(path, "read it", error.value());
    if (size == file.bytes) continue;
    throw damaged(path, "it has " + std::to_string(size) + " bytes, but the manifest says " +
                            std::to_string(file.bytes));
  }
}

void check_ids(std::string_view stored, unsigned width, const Manifest& manifest,
               const fs::path& path) {
  const std::uint64_t most =
      width == 2 ? largest<std::uint16_t>(stored) : largest<std::uint32_t>(stored);
  if (most < manifest.tokenizer.vocab_size) return;
  throw damaged(path, "it is damaged: id " + std::to_string(most) + " is not in the vocabulary");
}

void check_marks(Marks marks, Training training, std::uint64_t index, const fs::path& path) {
  const std::string_view fault = fault_in(marks, training);
  if (fault.empty()) return;
  throw damaged(path,
                "it is damaged: document " + std::to_string(index) + ' ' + std::string(fault));
}

Origin origin_in(const OriginsReader& origins, const Manifest& manifest, const ManifestShard& shard,
                 std::uint64_t index) {
  const StoredOrigin stored = origins.table().origin(index);
  return {.file = manifest.inputs[stored.input].name,
          .line = shard.line_offset + stored.line,
          .id = std::string(stored.id)};
}

}  // namespace tokenmill
