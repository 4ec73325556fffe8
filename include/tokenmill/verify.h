#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "tokenmill/prepare.h"

namespace tokenmill {

struct Damage {
  std::string name;     // A shard as the manifest names it, or another file of the folder.
  std::string problem;  // The first one found: the file, the cause and the fix.
};

// The counts are the manifest's.
struct VerifyReport {
  std::uint64_t shards = 0;
  std::uint64_t documents = 0;
  std::uint64_t tokens = 0;
  std::vector<Damage> damaged;  // Empty if the folder is sound.
};

// Reads all of a prepared folder, on all usable CPUs, and checks it against its manifest. Throws
// Error if there is no manifest that can be read. `on_progress` is as in PrepareCallbacks.
VerifyReport verify(const std::filesystem::path& folder,
                    const std::function<void(const Progress&)>& on_progress = {});

}  // namespace tokenmill
