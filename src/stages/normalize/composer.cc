#include "stages/normalize/composer.h"

#include <utf8proc.h>

#include <algorithm>

#include "base/utf8.h"
#include "stages/words/unicode_data.h"

namespace tokenmill {
namespace {

// No character from here on decomposes or combines.
constexpr char32_t kEndOfTables = 0x30000;

int combining_class(std::int32_t code) { return utf8proc_get_property(code)->combining_class; }
bool is_starter(std::int32_t code) { return combining_class(code) == 0; }

void append_decomposed(char32_t code, bool compatibility, std::vector<std::int32_t>& codes) {
  each_decomposed(code, compatibility ? UTF8PROC_COMPAT : 0,
                  [&codes](char32_t part) { codes.push_back(static_cast<std::int32_t>(part)); });
}

}  // namespace

Composer::Composer(bool compatibility) : compatibility_(compatibility) {
  settled_ = std::make_shared<const std::vector<bool>>(find_settled());
}

std::vector<bool> Composer::find_settled() {
  std::vector<bool> joins_previous(kEndOfTables);
  for (char32_t code = 0; code < kEndOfTables; ++code) {
    codes_.clear();
    append_decomposed(code, false, codes_);
    for (std::size_t i = 1; i < codes_.size(); ++i) joins_previous[codes_[i]] = true;
  }
  std::vector<bool> settled(kEndOfTables);
  for (char32_t code = 0; code < kEndOfTables; ++code) {
    codes_.clear();
    append_decomposed(code, compatibility_, codes_);
    if (!is_starter(codes_[0]) || joins_previous[codes_[0]]) continue;
    if (codes_.size() > 1) compose();
    settled[code] = codes_.size() == 1 && static_cast<char32_t>(codes_[0]) == code;
  }
  return settled;
}

void Composer::compose() {
  // utf8proc would order the marks too, but in quadratic time.
  for (auto at = codes_.begin(); at != codes_.end();) {
    const auto marks = std::find_if_not(at, codes_.end(), is_starter);
    at = std::find_if(marks, codes_.end(), is_starter);
    if (at - marks > 1) std::ranges::stable_sort(marks, at, {}, combining_class);
  }
  const auto options = static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_STABLE);
  codes_.resize(utf8proc_normalize_utf32(codes_.data(), std::ssize(codes_), options));
}

void Composer::append(std::string_view valid_utf8, Buffer<char>& out) {
  const char* at = valid_utf8.data();
  const char* const end = at + valid_utf8.size();
  const char* copied = at;
  while ((at = std::find_if_not(at, end, [](char c) { return utf8::is_ascii(c); })) != end) {
    if (const utf8::Char next = utf8::decode(at); is_settled(next.code)) {
      at += next.length;
      continue;
    }
    if (at > copied) at -= utf8::decode_before(at).length;
    out.append({copied, at});
    codes_.clear();
    do {
      append_decomposed(utf8::decode(at).code, compatibility_, codes_);
      at += utf8::length(*at);
    } while (at != end && !is_settled(utf8::decode(at).code));
    compose();
    char* written = out.room_for(4 * codes_.size());
    for (const std::int32_t code : codes_) written = utf8::encode(code, written);
    out.set_end(written);
    copied = at;
  }
  out.append({copied, end});
}

}  // namespace tokenmill
