#include "tokenizer/split/pattern.h"

#include <string>

namespace tokenmill {

std::optional<Pattern> known_pattern(std::string_view regex) {
  using enum Pattern::Family;
  if (regex == R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)") {
    return Pattern{kGpt2};
  }
  // tiktoken's spelling of cl100k.
  if (regex == R"('(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}+|\p{N}{1,3})"
               R"(| ?[^\s\p{L}\p{N}]++[\r\n]*|\s*[\r\n]|\s+(?!\S)|\s+)") {
    return Pattern{kCl100k, 3};
  }

  const std::string contraction = "(?i:'s|'t|'re|'ve|'m|'ll|'d)";
  const std::string prefix = R"([^\r\n\p{L}\p{N}]?)";
  const std::string upper = R"([\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}])";
  const std::string lower = R"([\p{Ll}\p{Lm}\p{Lo}\p{M}])";
  const auto spells = [regex](const std::string& words, unsigned digits, const char* others) {
    return regex == words + (digits == 1 ? R"(|\p{N}|)" : R"(|\p{N}{1,3}|)") + others +
                        R"(|\s*[\r\n]+|\s+(?!\S)|\s+)";
  };
  const auto cased_words = [&](const std::string& ending) {
    return prefix + upper + "*" + lower + "+" + ending + "|" + prefix + upper + "+" + lower + "*" +
           ending;
  };
  const std::string words = contraction + "|" + prefix;
  const char* const others_with_slash = R"( ?[^\s\p{L}\p{N}]+[\r\n/]*)";

  for (const unsigned digits : {1U, 3U}) {
    if (spells(words + R"(\p{L}+)", digits, R"( ?[^\s\p{L}\p{N}]+[\r\n]*)")) {
      return Pattern{kCl100k, digits};
    }
    if (spells(words + R"([\p{L}\p{M}]+)", digits, R"( ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*)")) {
      return Pattern{.family = kCl100k, .max_digits = digits, .marks_join_letters = true};
    }
    if (spells(cased_words(contraction + "?"), digits, others_with_slash)) {
      return Pattern{kO200k, digits};
    }
    if (spells(cased_words(""), digits, others_with_slash)) {
      return Pattern{.family = kO200k, .max_digits = digits, .contractions = false};
    }
  }
  return std::nullopt;
}

bool is_deepseek_chain(std::string_view first, std::string_view second, std::string_view third) {
  return first == R"(\p{N}{1,3})" && second == "[\u4E00-\u9FA5\u3040-\u309F\u30A0-\u30FF]+" &&
         third == R"re([!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+)re"
                  "|[^\r\n\\p{L}\\p{P}\\p{S}]?[\\p{L}\\p{M}]+| ?[\\p{P}\\p{S}]+[\r\n]*"
                  "|\\s*[\r\n]+|\\s+(?!\\S)|\\s+";
}

}  // namespace tokenmill
