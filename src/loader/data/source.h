#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "engine/manifest.h"
#include "loader/data/shard_layout.h"
#include "tokenmill/loader.h"

namespace tokenmill::loader {

class FileCache;

struct PreparedFolder {
  std::filesystem::path path;
  Manifest manifest;
  Training training = Training::kPretrain;
  std::filesystem::file_time_type written;  // The manifest's time.
  std::uint64_t opened_ns = 0;
  // These are only for a remote one.
  FileCache* cache = nullptr;
  std::string manifest_start;     // Its counts, recipe and first checksums, which tell runs apart.
  std::uint64_t head_tokens = 0;  // How far a row can reach into the shard after its own.
};

// How much of a shard is needed. Only of a remote one is less than the whole opened.
enum class ShardPart : std::uint8_t {
  kWhole,
  kHead,       // Its first PreparedFolder::head_tokens.
  kDocuments,  // What a packing index is built from.
};

struct ShardInfo {
  std::string stem;  // The absolute path, less ".bin".
  ShardLayout layout;
  TokenId marker = 0;  // For Division::kMarker.
  // Both are null for other tools' files.
  const PreparedFolder* folder = nullptr;
  const ManifestShard* listed = nullptr;
  ReadMode mode{};
  // The files' times when they were first opened, or 0. Threads set them through atomic_ref.
  mutable std::uint64_t bin_modified_ns = 0;
  mutable std::uint64_t index_modified_ns = 0;
  mutable std::uint64_t mask_modified_ns = 0;

  [[nodiscard]] bool is_remote() const { return folder != nullptr && folder->cache != nullptr; }
  [[nodiscard]] bool has_mask() const {
    return folder != nullptr && folder->training != Training::kPretrain;
  }
  [[nodiscard]] std::string_view index_extension() const {
    return layout.division == Division::kEnds ? ".ends" : ".idx";
  }
};

struct Source {
  std::string name;  // As given, for messages.
  std::shared_ptr<const PreparedFolder> folder;
  std::vector<ShardInfo> shards;
  std::string fingerprint;  // Of the content, wherever it lies.
  ReadMode mode{};

  [[nodiscard]] bool is_remote() const { return folder && folder->cache != nullptr; }
  [[nodiscard]] Training training() const {
    return folder ? folder->training : Training::kPretrain;
  }
};

// What the sources' tokenizer is known to be like.
struct Vocabulary {
  std::uint64_t size = std::uint64_t{1} << 31;
  TokenId padding = 0;
};

// Of a prepared folder, this reads only the manifest. `cache` is for the remote ones.
std::vector<Source> open_sources(const std::vector<LoaderSource>& sources,
                                 const LoaderOptions& options, ReadMode mode, FileCache* cache);

// Throws Error if the sources can't be from one tokenizer.
Vocabulary common_vocabulary(const std::vector<Source>& sources);

// 2 if they are preference pairs, and 1 if none is. Otherwise it throws UsageError.
std::uint64_t common_rows_a_sample(const std::vector<Source>& sources);

}  // namespace tokenmill::loader
