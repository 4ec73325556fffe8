#include "stages/filters/condition.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/batch.h"
#include "base/names.h"
#include "base/quoting.h"
#include "formats/scan.h"
#include "formats/shards/json_text.h"

namespace tokenmill::filters {
namespace {

template <typename T>
std::optional<long double> parse_as(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  const bool is_whole = error == std::errc() && end == text.data() + text.size();
  return is_whole && !std::isnan(value) ? std::optional<long double>(value) : std::nullopt;
}

// Integers stay exact, so that ids which differ in the last digit do differ.
std::optional<long double> number_in(std::string_view text) {
  text = trimmed(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  if (const auto number = parse_as<std::int64_t>(text)) return number;
  if (const auto number = parse_as<std::uint64_t>(text)) return number;
  return parse_as<double>(text);
}

// Python and CSV files spell them True and TRUE too.
bool is_same_truth(std::string_view operand, std::string_view value) {
  if (operand.size() > 5 || value.size() != operand.size()) return false;
  const std::string word = lower_case(operand);
  return (word == "true" || word == "false") && lower_case(value) == word;
}

bool is_quote(char byte) { return byte == '"' || byte == '\''; }

}  // namespace

Condition::Condition(const std::string& text) : text_(text) {
  struct Operator {
    std::string_view sign;
    Test test;
    bool negated = false;
  };
  // Where one starts another, the longer is first.
  static constexpr Operator kOperators[] = {{"==", Test::kEqual},
                                            {"=", Test::kEqual},
                                            {"!=", Test::kEqual, true},
                                            {"<=", Test::kLessOrEqual},
                                            {"<", Test::kLess},
                                            {">=", Test::kGreaterOrEqual},
                                            {">", Test::kGreater},
                                            {"~", Test::kMatch},
                                            {"!~", Test::kMatch, true},
                                            {" in ", Test::kEqual},
                                            {" not in ", Test::kEqual, true}};
  const auto place = [&text](const Operator& each) { return text.find(each.sign); };
  const Operator& found = *std::ranges::min_element(kOperators, {}, place);
  const std::size_t at = place(found);
  field_ = trimmed(std::string_view(text).substr(0, at));
  if (at == kNotFound || field_.empty()) {
    refuse(
        "write a field, one of = != < <= > >= ~ !~ in, and a value, in quotes for the shell: "
        "--where 'score>=3'");
  }
  test_ = found.test;
  negated_ = found.negated;
  std::string_view rest = trimmed(std::string_view(text).substr(at + found.sign.size()));
  if (test_ == Test::kMatch) {
    const bool quoted = rest.size() > 1 && is_quote(rest.front()) && rest.back() == rest.front();
    regex_.emplace("--where", std::string(quoted ? rest.substr(1, rest.size() - 2) : rest));
  } else {
    parse_operands(rest, found.sign.starts_with(' '));
  }
  failed_ = interned("where:" + printable(trimmed(text)));
  missing_ = interned("missing_field:" + printable(field_));
  not_a_number_ = interned("not_a_number:" + printable(field_));
}

void Condition::parse_operands(std::string_view text, bool is_list) {
  if (is_list && ((text.starts_with('(') && text.ends_with(')')) ||
                  (text.starts_with('[') && text.ends_with(']')))) {
    text = text.substr(1, text.size() - 2);
  }
  for (;; text.remove_prefix(1)) {
    text = trimmed(text);
    const bool quoted = !text.empty() && is_quote(text.front());
    std::size_t end = is_list ? std::min(text.find(','), text.size()) : text.size();
    if (quoted) end = text.find(text.front(), 1);
    if (end == kNotFound) refuse("a quote is not closed");
    const std::string_view item = quoted ? text.substr(1, end - 1) : trimmed(text.substr(0, end));
    text = trimmed(text.substr(quoted ? end + 1 : end));
    if (!quoted && item.empty()) refuse("a value is missing; write \"\" for an empty one");
    if ((!quoted && item.find_first_of("=<>~") != kNotFound) ||
        !(text.empty() || (is_list && text.starts_with(',')))) {
      refuse("it takes one condition; repeat --where for more, and quote a value with = < > or ~");
    }
    if (!quoted && item.find(',') != kNotFound) {
      refuse("write a list with in or not in, a number with no comma, or else quote the value");
    }
    if (!quoted && item == "null") {
      if (test_ != Test::kEqual) refuse("null goes only with = and !=");
      takes_null_ = true;
    } else {
      operands_.push_back({std::string(item), quoted ? std::nullopt : number_in(item), quoted});
    }
    if (text.empty()) return;
  }
}

void Condition::refuse(const std::string& problem) const {
  throw UsageError("--where '" + printable(text_) + "': " + problem);
}

const char* Condition::judge(std::string_view value, UserRegexSearch& search,
                             Buffer<char>& scratch) const {
  if (value.empty() || value == "null") {
    if (!takes_null_) return missing_;
    return negated_ ? failed_ : nullptr;
  }
  bool any_passes = false;
  bool all_compare = true;
  const auto take = [&](std::string_view item) {
    scratch.clear();
    if (item.starts_with('"')) append_decoded(item, scratch);
    // Byte by byte, 5 would be over 1K.
    if (orders_text() && !item.starts_with('"')) return;
    const std::optional<bool> result =
        passes(item.starts_with('"') ? as_text(scratch) : item, search);
    any_passes |= result.value_or(false);
    all_compare &= result.has_value();
  };
  if (value.starts_with('[')) {
    for (JsonItems items(value); !any_passes && items.next();) take(items.value());
  } else {
    take(value);
  }
  if (any_passes != negated_) return nullptr;
  return all_compare ? failed_ : not_a_number_;
}

bool Condition::orders_text() const {
  return test_ != Test::kEqual && test_ != Test::kMatch && !operands_.front().number &&
         !operands_.front().quoted;
}

std::optional<bool> Condition::passes(std::string_view value, UserRegexSearch& search) const {
  if (regex_) return search.finds(*regex_, value);
  const std::optional<long double> number = number_in(value);
  if (test_ == Test::kEqual) {
    return std::ranges::any_of(operands_, [&](const Operand& operand) {
      if (operand.number) return number == operand.number;
      return value == operand.text || (!operand.quoted && is_same_truth(operand.text, value));
    });
  }
  const Operand& operand = operands_.front();
  std::partial_ordering order = value <=> operand.text;
  if (operand.number) {
    if (!number) return std::nullopt;
    order = *number <=> *operand.number;
  }
  if (std::is_eq(order)) return test_ == Test::kLessOrEqual || test_ == Test::kGreaterOrEqual;
  return std::is_lt(order) == (test_ == Test::kLess || test_ == Test::kLessOrEqual);
}

}  // namespace tokenmill::filters
