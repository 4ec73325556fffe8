#include "tokenizer/split/pattern.h"

namespace tokenmill {

std::string regex_of(const Pattern& pattern) {
  if (pattern.family == Pattern::Family::kGpt2) {
    return R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";
  }
  const std::string contraction = "(?i:'s|'t|'re|'ve|'m|'ll|'d)";
  const std::string prefix = R"([^\r\n\p{L}\p{N}]?)";
  const auto spelled = [&pattern](const std::string& words, const char* others) {
    return words + (pattern.max_digits == 1 ? R"(|\p{N}|)" : R"(|\p{N}{1,3}|)") + others +
           R"(|\s*[\r\n]+|\s+(?!\S)|\s+)";
  };
  if (pattern.family == Pattern::Family::kO200k) {
    const std::string upper = R"([\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}])";
    const std::string lower = R"([\p{Ll}\p{Lm}\p{Lo}\p{M}])";
    const std::string ending = pattern.contractions ? contraction + "?" : "";
    return spelled(prefix + upper + "*" + lower + "+" + ending + "|" + prefix + upper + "+" +
                       lower + "*" + ending,
                   R"( ?[^\s\p{L}\p{N}]+[\r\n/]*)");
  }
  const std::string words = contraction + "|" + prefix;
  return pattern.marks_join_letters
             ? spelled(words + R"([\p{L}\p{M}]+)", R"( ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*)")
             : spelled(words + R"(\p{L}+)", R"( ?[^\s\p{L}\p{N}]+[\r\n]*)");
}

std::optional<Pattern> known_pattern(std::string_view regex) {
  using enum Pattern::Family;
  if (regex == regex_of({kGpt2})) return Pattern{kGpt2};
  // tiktoken's spelling of cl100k.
  if (regex == R"('(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}+|\p{N}{1,3})"
               R"(| ?[^\s\p{L}\p{N}]++[\r\n]*|\s*[\r\n]|\s+(?!\S)|\s+)") {
    return Pattern{kCl100k, 3};
  }
  for (const unsigned digits : {1U, 3U}) {
    for (const Pattern& pattern :
         {Pattern{kCl100k, digits},
          Pattern{.family = kCl100k, .max_digits = digits, .marks_join_letters = true},
          Pattern{kO200k, digits},
          Pattern{.family = kO200k, .max_digits = digits, .contractions = false}}) {
      if (regex == regex_of(pattern)) return pattern;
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
