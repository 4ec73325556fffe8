#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

struct pcre2_real_code_8;

namespace tokenmill::filters {

// A pattern from the command line, with Unicode's \w, \d and \b. Immutable; copies share it.
class UserRegex {
 public:
  // Throws UsageError, naming the `flag`, if PCRE2 refuses the pattern.
  UserRegex(std::string_view flag, const std::string& pattern);

  // "PCRE2 VERSION"
  static std::string library();

 private:
  friend class UserRegexSearch;
  std::shared_ptr<pcre2_real_code_8> code_;
  std::string name_;
};

// The search broke a limit. The limits count steps and bytes, so it does on every run.
struct RegexGaveUp : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// One worker's means of searching.
class UserRegexSearch {
 public:
  UserRegexSearch();
  UserRegexSearch(const UserRegexSearch&) = delete;
  UserRegexSearch& operator=(const UserRegexSearch&) = delete;
  ~UserRegexSearch();

  // Anywhere in valid UTF-8. Throws RegexGaveUp.
  bool finds(const UserRegex& regex, std::string_view text);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tokenmill::filters
