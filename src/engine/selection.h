#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "engine/shard.h"
#include "tokenmill/dataset.h"

namespace tokenmill {

// Sorted. Empty if no document has a domain.
std::vector<std::string> domains_of(const std::vector<ManifestShard>& shards);

// Keeps the order. Throws Error, naming what `folder` does have, if the split or the domain isn't
// there. A domain with no document in that split gives no shards.
std::vector<ManifestShard> select_shards(std::vector<ManifestShard> shards,
                                         const Selection& selection,
                                         const std::filesystem::path& folder);

}  // namespace tokenmill
