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

void refuse_unfinished(const fs::path& folder) {
  if (std::error_code ignored; fs::exists(Layout{folder}.unfinished(), ignored)) {
    throw file_error(folder, "its run has not finished; run the command that began it again");
  }
}

}  // namespace

Manifest open_manifest(const fs::path& folder) {
  if (is_remote(folder)) {
    // The URL is not repeated, since it can hold a secret.
    throw Error(
        "a prepared folder is read from a local disk; copy it there first, as with `aws s3 sync`");
  }
  const Layout layout{folder};
  std::error_code error;
  if (fs::exists(layout.manifest(), error)) return read_manifest(layout.manifest());
  if (error) throw system_failure(folder, "read it", error.value());
  refuse_unfinished(folder);
  if (!fs::exists(folder, error))
    throw file_error(folder, "there is no such folder; check the path");
  if (const auto whole = prepared_folder_around(folder)) {
    throw file_error(folder, "it is a part of a prepared folder; name that, " + whole->native() +
                                 ", and choose a split or domain by those options");
  }
  const bool is_folder = fs::is_directory(folder, error);
  throw file_error(folder, std::string(is_folder ? "it has no manifest.json" : "it is a file") +
                               "; name a folder that `tokenmill prepare` wrote");
}

std::optional<fs::path> prepared_folder_around(const fs::path& path) {
  constexpr int kDeepest = 3;  // FOLDER/train/DOMAIN/SHARD
  fs::path part = path.lexically_normal();
  if (!part.has_filename()) part = part.parent_path();
  for (int depth = 0; depth < kDeepest && part.has_relative_path(); ++depth) {
    const fs::path name = part.filename();
    part = part.parent_path();
    if (name != kTrain && name != kVal && name != "manifest.json") continue;
    const Layout layout{part.empty() ? "." : part};
    std::error_code ignored;
    if (fs::exists(layout.manifest(), ignored)) return layout.root;
    refuse_unfinished(layout.root);
  }
  return std::nullopt;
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
                               "`tokenmill convert " +
                               folder.native() + " -o NEW --format megatron`");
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
