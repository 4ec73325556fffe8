#pragma once

#include <map>
#include <string>
#include <string_view>

#include "tokenmill/tokenizer.h"

namespace tokenmill {

// What a tiktoken rank file leaves out.
struct RankSettings {
  std::string pattern{};  // As tokenizer.json spells it. Empty if unknown.
  std::map<TokenId, std::string> special_tokens{};
  bool nfc = false;   // Before all else, special tokens included.
  std::string bos{};  // A special token to put before each text, or empty.
};

// For a RankTable's checksum. Only a well-known file's have a pattern.
RankSettings known_rank_settings(std::string_view checksum);

// Replaces the settings that a JSON object states. Throws Error, naming `file`.
void read_rank_settings(const std::string& file, const std::string& text, RankSettings& settings);

}  // namespace tokenmill
