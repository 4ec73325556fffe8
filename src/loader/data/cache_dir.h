#pragma once

#include <cstdlib>
#include <filesystem>

#include "tokenmill/error.h"

namespace tokenmill::loader {

// Absolute. An empty one stands for the user's.
inline std::filesystem::path cache_dir_or_default(const std::filesystem::path& given) {
  namespace fs = std::filesystem;
  if (!given.empty()) return fs::absolute(given);
  const char* const cache = std::getenv("XDG_CACHE_HOME");
  if (cache != nullptr && *cache != '\0') return fs::absolute(cache) / "tokenmill";
  const char* const home = std::getenv("HOME");
  if (home != nullptr && *home != '\0') return fs::absolute(home) / ".cache/tokenmill";
  throw UsageError("HOME is not set, so give cache_dir, a folder for the packing index or shards");
}

}  // namespace tokenmill::loader
