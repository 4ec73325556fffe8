#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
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
// char_classes(), with all of those as numbers.
const std::uint8_t* char_classes_after_digits();

// What keeps a `single_word` added token from matching.
bool is_word_character(char32_t code);

// What the StripAccents normalizer removes.
bool is_accent(char32_t code);

// What BERT's normalizer removes as accents, removes in cleaning, and puts between blanks.
bool is_bert_accent(char32_t code);
bool is_bert_control(char32_t code);
bool is_bert_ideograph(char32_t code);

// What BERT's pre-tokenizer isolates.
std::span<const Range> bert_punctuation();

// With no regard to context, so never a final sigma.
void append_lowercase(char32_t code, std::u32string& out);

// \s
bool is_space(char32_t code);
std::span<const Range> spaces();

// \p{name}, in no order, for general categories and the scripts of Chinese, Japanese and Korean.
std::optional<std::vector<Range>> named_property(std::string_view name);

}  // namespace tokenmill::unicode
