#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "tokenizer/model.h"

namespace tokenmill {

// The hub repository that `name` stands for, if it has the form of one: "gpt2" or "owner/model".
std::optional<std::string> hub_id(const std::string& name);

// Reads "bytes", a tokenizer.json, a folder with one, a tiktoken rank file, or a hub id from the
// local Hugging Face cache. Returns nothing for a hub id that has yet to be downloaded, and throws
// Error for the rest.
std::optional<TokenizerFiles> find_tokenizer_files(const std::string& name);

}  // namespace tokenmill
