#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct pcre2_real_code_8;
struct pcre2_real_match_data_8;

namespace tokenmill {

// A compiled PCRE2 pattern that can't match empty text. Immutable; copies share it.
class Regex {
 public:
  // Throws UnsupportedTokenizer if PCRE2 refuses the pattern, or it can match empty text.
  explicit Regex(const std::string& pattern);

 private:
  friend class RegexSearch;
  std::shared_ptr<pcre2_real_code_8> code_;
};

// One thread's means of searching.
class RegexSearch {
 public:
  RegexSearch();

  // The first match in valid UTF-8. Throws Error if PCRE2 gives up.
  std::optional<std::string_view> find(const Regex& regex, std::string_view text);

 private:
  std::unique_ptr<pcre2_real_match_data_8, void (*)(pcre2_real_match_data_8*)> match_;
};

}  // namespace tokenmill
