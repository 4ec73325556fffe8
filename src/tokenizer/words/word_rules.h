#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tokenizer/pipeline_json.h"

namespace tokenmill {

// How normalized text is cut into words: by BertPreTokenizer or WhitespaceSplit, then by Metaspace,
// each of them optional. Metaspace leaves no blanks, so in a word a blank stands for its mark,
// which keeps words short.
struct WordRules {
  enum Role : std::uint8_t {
    kDropped = 1,  // It is white space between words.
    kAlone = 2,    // It is a word by itself.
    kMark = 4,     // Metaspace makes it its mark.
    kRoles = 8,
  };

  // Throws UnsupportedTokenizer for any other pre-tokenizer.
  explicit WordRules(json::Value root);

  // A token as a word would hold it; empty if none can.
  [[nodiscard]] std::string_view in_word(std::string_view token, std::string& scratch) const;

  std::vector<std::uint8_t> roles;  // For each code point.
  Metaspace metaspace{.replacement = " ", .prepend = Prepend::kNever, .split = false};
};

}  // namespace tokenmill
