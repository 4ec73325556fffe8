#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>

#include "tokenmill/prepare.h"

namespace tokenmill {

// The flags of `tokenmill convert`; docs/outputs.md describes them.
struct ConvertOptions {
  std::string format{};      // Empty for the source's.
  bool merge = false;        // One shard for each split and domain.
  bool drop_fields = false;  // Leave out the kept fields, which megatron and llmc can't hold.
  bool overwrite = false;    // First remove what tokenmill wrote in `out` before.
};

// What the new folder holds.
struct ConvertReport {
  std::string format;
  std::uint64_t shards = 0;
  std::uint64_t documents = 0;
  std::uint64_t tokens = 0;
};

// Rewrites the prepared folder `source` as the folder `out`, on all usable CPUs. Throws Error,
// leaving no manifest, if the source is damaged or anything fails. `on_progress` is as in
// PrepareCallbacks.
ConvertReport convert(const std::filesystem::path& source, const std::filesystem::path& out,
                      const ConvertOptions& options,
                      const std::function<void(const Progress&)>& on_progress = {});

}  // namespace tokenmill
