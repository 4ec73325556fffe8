#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "tokenizer/ranks/rank_settings.h"
#include "tokenizer/ranks/rank_table.h"

namespace tokenmill {

// A tokenizer.json that gives tiktoken's ids. Throws Error, naming `file`, if the two don't fit.
std::string tokenizer_json_of(const std::string& file, const Vocabulary& tokens,
                              const RankSettings& settings);

// The same for a rank file's content, with the settings that are known for it, or are in PATH.json.
std::string convert_rank_file(const std::filesystem::path& path, std::string_view content);

}  // namespace tokenmill
