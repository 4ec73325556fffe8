#include "tokenizer/split/regex_translation.h"

#include <array>
#include <cctype>
#include <charconv>
#include <functional>
#include <optional>
#include <utility>

#include "tokenizer/split/char_set.h"
#include "tokenmill/tokenizer.h"

namespace tokenmill {
namespace {

constexpr int kMaxNesting = 32;

std::string escaped(char32_t code) {
  std::array<char, 8> digits{};
  char* const end = std::to_chars(digits.begin(), digits.end(), std::uint32_t{code}, 16).ptr;
  return "\\x{" + std::string(digits.data(), end) + "}";
}

std::string spelled(const CharSet& set) {
  std::vector<unicode::Range> ranges = set.ranges();
  if (ranges.empty()) return "(?:(?!).)";
  // PCRE2 tries them in turn, and the wide ones are the likely ones.
  std::ranges::stable_sort(ranges, std::greater{}, [](auto r) { return r.last - r.first; });
  std::string out = "[";
  for (const auto [first, last] : ranges) {
    out += first == last ? escaped(first) : escaped(first) + "-" + escaped(last);
  }
  return out + "]";
}

// Only for ASCII, where the cases are few enough to list.
CharSet in_any_case(char32_t code) {
  const char32_t lower = code | 0x20;
  if (lower < 'a' || lower > 'z') return CharSet(code);
  const CharSet both = CharSet(lower) | CharSet(lower ^ 0x20);
  if (lower == 's') return both | CharSet(U'\u017F');
  return lower == 'k' ? both | CharSet(U'\u212A') : both;
}

class Translator {
 public:
  explicit Translator(std::string_view pattern) : rest_(pattern) {}

  std::string translate() {
    std::string out = alternatives(0);
    if (!rest_.empty()) refuse("an unmatched )");
    return out;
  }

 private:
  [[noreturn]] static void refuse(const std::string& what) {
    throw UnsupportedTokenizer("a split pattern with " + what);
  }

  bool take(std::string_view expected) {
    if (!rest_.starts_with(expected)) return false;
    rest_.remove_prefix(expected.size());
    return true;
  }
  bool take_any(std::string_view bytes, std::string& out) {
    if (rest_.empty() || bytes.find(rest_[0]) == std::string_view::npos) return false;
    out += static_cast<char>(take_char());
    return true;
  }
  char32_t take_char() {
    if (rest_.empty()) refuse("an unfinished part");
    const utf8::Char c = utf8::decode(rest_.data());
    rest_.remove_prefix(c.length);
    return c.code;
  }
  std::string_view take_until(char closing) {
    const std::string_view inside = rest_.substr(0, rest_.find(closing));
    rest_.remove_prefix(inside.size());
    take_char();
    return inside;
  }

  std::string alternatives(int depth) {
    if (depth > kMaxNesting) refuse("deep nesting");
    std::string out;
    while (!rest_.empty() && rest_[0] != ')') {
      if (take_any("|", out)) continue;
      out += take("(") ? group(depth) : atom();
      out += quantifier();
    }
    return out;
  }

  std::string group(int depth) {
    const bool was_caseless = caseless_;
    std::string opening = "(?:";
    if (was_caseless) refuse("a group inside (?i:)");
    if (take("?i:")) {
      caseless_ = true;
    } else if (take("?")) {
      opening = "(?";
      if (!take_any(":=!>", opening)) refuse("look-behind, a named group or an option");
    }
    const std::string inside = alternatives(depth + 1);
    if (!take(")")) refuse("an unmatched (");
    caseless_ = was_caseless;
    // Oniguruma rewrites a repeated repetition, and ends empty loops by a rule of its own.
    if (rest_.find_first_of("*+{") == 0) refuse("a repeated group");
    return opening + inside + ")";
  }

  std::string quantifier() {
    std::string out;
    if (take_any("?*+", out)) {
      take_any("?+", out);
    } else if (take("{")) {
      out = take_until('}');
      if (out.empty() || out[0] == ',' || std::ranges::count(out, ',') > 1 ||
          out.find_first_not_of("0123456789,") != std::string::npos) {
        refuse("an unusual {");
      }
      out = "{" + out + "}";
    }
    // After a count, + and ? are one more repetition to Oniguruma, and a mode to PCRE2.
    if (rest_.find_first_of("?*+{") == 0) refuse("a repeated repetition");
    if (caseless_ && !out.empty()) refuse("a repetition inside (?i:)");
    return out;
  }

  std::string atom() {
    if (rest_.find_first_of("^?*+{") == 0) refuse(std::string(1, rest_[0]) + " at that place");
    if (take("$")) return R"((?=\n|\z))";
    if (take(".")) return spelled(~CharSet(U'\n'));
    if (take("[")) return spelled(bracketed(0));
    if (const auto set = named_set()) return spelled(*set);
    const char32_t code = literal();
    // Ligatures and ß match two letters at once.
    if (caseless_ && ((code | 0x20) == 's' || (code | 0x20) == 'f') &&
        rest_.find_first_of("sStTfFiIlL\\[") == 0) {
      refuse("letters inside (?i:) that have a ligature");
    }
    return spelled(literal_range(code, code));
  }

  // After the [.
  CharSet bracketed(int depth) {
    if (depth > kMaxNesting) refuse("deep nesting");
    const bool negated = take("^");
    if (rest_.find_first_of("]:") == 0 || (caseless_ && negated)) refuse("an unusual class");
    CharSet allowed = ~CharSet();
    CharSet members;
    while (!take("]")) {
      if (take("&&")) {
        if (members.ranges().empty() || rest_.starts_with(']')) refuse("an unusual class");
        allowed = allowed & std::exchange(members, {});
      } else {
        members = members | class_member(depth);
      }
    }
    return negated ? ~(allowed & members) : allowed & members;
  }

  CharSet class_member(int depth) {
    const auto range_follows = [this] {
      return rest_.starts_with('-') && !rest_.starts_with("-]");
    };
    std::optional<CharSet> set = take("[") ? bracketed(depth + 1) : named_set();
    if (!set) {
      const char32_t first = literal();
      char32_t last = first;
      if (range_follows() && take("-")) {
        if (rest_.find_first_of("[&") == 0) refuse("an unusual range");
        last = literal();
      }
      set = literal_range(first, last);
    }
    if (range_follows()) refuse("an unusual range");
    return *set;
  }

  [[nodiscard]] CharSet literal_range(char32_t first, char32_t last) const {
    if (last < first) refuse("a backward range");
    if (!caseless_) return {first, last};
    if (last >= 0x80) refuse("non-ASCII text inside (?i:)");
    CharSet set;
    for (char32_t code = first; code <= last; ++code) set = set | in_any_case(code);
    return set;
  }

  std::optional<CharSet> named_set() {
    if (rest_.size() < 2 || rest_[0] != '\\' || rest_.find_first_of("sSdDpP", 1) != 1) return {};
    if (caseless_) refuse("a named class inside (?i:)");
    take_char();
    const char32_t kind = take_char();
    CharSet set(unicode::spaces());
    if ((kind | 0x20) != 's') {
      std::string name = "Nd";
      if ((kind | 0x20) == 'p') name = take("{") ? take_until('}') : "";
      const auto ranges = unicode::named_property(name);
      if (!ranges) refuse("a Unicode property other than the general categories");
      set = CharSet(*ranges);
    }
    return kind < 'a' ? ~set : set;
  }

  char32_t literal() {
    if (!take("\\")) return take_char();
    if (take("x{")) return hex(take_until('}'), utf8::kCodePoints);
    if (take("x")) return fixed_hex(2, 0x80);
    if (take("u")) return fixed_hex(4, utf8::kCodePoints);
    const char32_t code = take_char();
    if (const auto at = std::u32string_view(U"tnvfr").find(code); at != std::string_view::npos) {
      return '\t' + at;
    }
    if (code >= 0x80 || std::isalnum(static_cast<int>(code)) != 0) {
      refuse(code < 0x80 ? std::string{'\\', static_cast<char>(code)} : "an unusual escape");
    }
    return code;
  }

  char32_t fixed_hex(std::size_t count, char32_t limit) {
    if (rest_.size() < count) refuse("an unusual escape");
    const std::string_view digits = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return hex(digits, limit);
  }
  static char32_t hex(std::string_view digits, char32_t limit) {
    std::uint32_t code = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), code, 16);
    if (error != std::errc{} || end != digits.end() || code >= limit) refuse("an unusual escape");
    return code;
  }

  std::string_view rest_;
  bool caseless_ = false;
};

}  // namespace

std::string translate_regex(std::string_view pattern) { return Translator(pattern).translate(); }

std::string literal_regex(std::string_view text) {
  std::string out;
  for (std::size_t at = 0; at < text.size(); at += utf8::length(text[at])) {
    out += escaped(utf8::decode(&text[at]).code);
  }
  return out;
}

}  // namespace tokenmill
