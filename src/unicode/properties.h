#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

// Character properties as Hugging Face `tokenizers` sees them, which is no single Unicode version.
namespace tokenmill::unicode {

struct Range {
  char32_t first;
  char32_t last;
};

// A byte of simd::CharClass bits for each code point.
const std::uint8_t* char_classes();

// What the Digits pre-tokenizer isolates: \p{N}, and a few newer four-byte characters.
bool is_numeric(char32_t code);

// What keeps a `single_word` added token from matching.
bool is_word_character(char32_t code);

// \s
std::span<const Range> spaces();

// \p{name}, in no order, for general categories and the scripts of Chinese, Japanese and Korean.
std::optional<std::vector<Range>> named_property(std::string_view name);

}  // namespace tokenmill::unicode
