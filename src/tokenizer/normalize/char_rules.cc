#include "tokenizer/normalize/char_rules.h"

#include <algorithm>
#include <string>
#include <vector>

#include "base/utf8.h"
#include "unicode/decomposition.h"
#include "unicode/properties.h"

namespace tokenmill {
namespace {

void append_result(CharRule rule, char32_t code, std::u32string& out) {
  switch (rule) {
    case CharRule::kBertClean:
      if (!unicode::is_bert_control(code)) out += unicode::is_space(code) ? U' ' : code;
      return;
    case CharRule::kBertPadIdeographs:
      if (unicode::is_bert_ideograph(code)) {
        out += {U' ', code, U' '};
      } else {
        out += code;
      }
      return;
    case CharRule::kBertStripAccents:
      if (!unicode::is_bert_accent(code)) out += code;
      return;
    case CharRule::kStripAccents:
      if (!unicode::is_accent(code)) out += code;
      return;
    case CharRule::kLowercase:
      unicode::append_lowercase(code, out);
      return;
    case CharRule::kNfd:
      unicode::decompose(code, unicode::Equivalence::kCanonical, out);
      return;
    case CharRule::kNfkd:
      unicode::decompose(code, unicode::Equivalence::kCompatible, out);
      return;
  }
}

struct Part {
  char32_t code;
  std::uint8_t combining_class;
  bool inserted;  // It is not the first that its character became.
};

// Writes a character and the marks after it.
void write_in_order(std::vector<Part>& parts, Rewriter& out) {
  if (parts.size() > 1) std::ranges::stable_sort(parts, {}, &Part::combining_class);
  for (const Part part : parts) {
    std::array<char, 4> bytes{};
    const std::string_view text(bytes.data(), utf8::encode(part.code, bytes.data()));
    if (part.inserted) {
      out.insert(text);
    } else {
      out.put(text);
    }
  }
  parts.clear();
}

}  // namespace

void apply_rule(CharRule rule, Rewriter& out) {
  std::u32string result;
  std::vector<Part> parts;
  for (std::string_view rest = out.input(); !rest.empty();) {
    const utf8::Char c = utf8::decode(rest.data());
    result.clear();
    append_result(rule, c.code, result);
    if (result.empty()) {
      write_in_order(parts, out);
      out.drop(rest.substr(0, c.length));
    }
    for (const char32_t& code : result) {
      const std::uint8_t combining_class = orders_marks(rule) ? unicode::combining_class(code) : 0;
      if (combining_class == 0) write_in_order(parts, out);
      parts.push_back({code, combining_class, &code != result.data()});
    }
    rest.remove_prefix(c.length);
  }
  write_in_order(parts, out);
}

}  // namespace tokenmill
