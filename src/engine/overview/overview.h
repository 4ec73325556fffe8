#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>

#include "tokenmill/prepare.h"

namespace tokenmill {

// What `tokenmill report` shows and only the shards and duplicates.jsonl can tell, as JSON:
// lengths, sizes by domain and by language, and the largest clusters. It decodes about `sample`
// documents, and each stands for its share of its domain. `tokenizer` is the folder's, or null if
// it has none.
std::string overview_json(const std::filesystem::path& folder, const Tokenizer* tokenizer,
                          std::uint64_t sample,
                          const std::function<void(const Progress&)>& on_progress);

}  // namespace tokenmill
