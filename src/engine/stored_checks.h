#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>

#include "engine/manifest.h"
#include "formats/origins.h"
#include "formats/shards/token_columns.h"
#include "tokenmill/dataset.h"

// What the readers of a folder share. Each throws an Error that names the damaged file.

namespace tokenmill {

Manifest open_manifest(const std::filesystem::path& folder);

// The one that `path` is a split, a domain, a shard or the manifest of. Throws if it is unfinished.
std::optional<std::filesystem::path> prepared_folder_around(const std::filesystem::path& path);

TokenColumns token_columns(const Manifest& manifest);

// Throws Error, with the fix, unless the shards are tokens that can be read in place.
void require_flat(const Manifest& manifest, const std::filesystem::path& folder);

void check_sizes(const std::filesystem::path& folder, const ManifestShard& shard);

// `stored` is whole tokens of `width` bytes, from the file at `path`.
void check_ids(std::string_view stored, unsigned width, const Manifest& manifest,
               const std::filesystem::path& path);

// Those of the shard's document number `index`, from the file at `path`.
void check_marks(Marks marks, Training training, std::uint64_t index,
                 const std::filesystem::path& path);

// Of the shard's document number `index`.
Origin origin_in(const OriginsReader& origins, const Manifest& manifest, const ManifestShard& shard,
                 std::uint64_t index);

}  // namespace tokenmill
