#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

#include "engine/manifest.h"

// What Dataset and verify() both check. Each throws an Error that names the damaged file.

namespace tokenmill {

Manifest open_manifest(const std::filesystem::path& folder);

// Throws Error, with the fix, unless the shards are tokens that can be read in place.
void require_flat(const Manifest& manifest, const std::filesystem::path& folder);

void check_sizes(const std::filesystem::path& folder, const ManifestShard& shard);

// `stored` is whole tokens, from the shard at `stem`.
void check_ids(std::string_view stored, const Manifest& manifest,
               const std::filesystem::path& stem);

}  // namespace tokenmill
