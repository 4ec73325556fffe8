#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "stages/filters/user_regex.h"

namespace tokenmill::filters {

// One --where: FIELD OPERATOR VALUE. Immutable.
class Condition {
 public:
  // Throws UsageError.
  explicit Condition(const std::string& text);

  [[nodiscard]] const std::string& field() const { return field_; }
  [[nodiscard]] bool has_regex() const { return regex_.has_value(); }

  // The reason to drop a record whose field has this JSON value, or null. An empty value is a field
  // that is missing. Throws RegexGaveUp.
  const char* judge(std::string_view value, UserRegexSearch& search, Buffer<char>& scratch) const;

 private:
  enum class Test : std::uint8_t { kEqual, kLess, kLessOrEqual, kGreater, kGreaterOrEqual, kMatch };
  struct Operand {
    std::string text;
    std::optional<long double> number;  // Which holds every 64-bit integer.
    bool quoted = false;
  };

  void parse_operands(std::string_view text, bool is_list);
  [[noreturn]] void refuse(const std::string& problem) const;
  // Whether it has < or > before a value that is neither a number nor in quotes.
  [[nodiscard]] bool orders_text() const;
  // Nothing if the value should be a number and isn't.
  std::optional<bool> passes(std::string_view value, UserRegexSearch& search) const;

  std::string text_;
  std::string field_;
  Test test_ = Test::kEqual;
  bool negated_ = false;
  bool takes_null_ = false;  // null is among the operands.
  std::vector<Operand> operands_;
  std::optional<UserRegex> regex_;
  const char* failed_;
  const char* missing_;
  const char* not_a_number_;
};

}  // namespace tokenmill::filters
