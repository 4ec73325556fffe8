#include "tokenizer/normalize/char_memo.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/utf8.h"
#include "unicode/decomposition.h"

namespace tokenmill {
namespace {

// Room in the output is made for this many bytes of input at a time.
constexpr std::size_t kSlice = 1024;

}  // namespace

CharMemo::CharMemo(std::vector<CharRule> rules) : rules_(std::move(rules)) {}

void CharMemo::rewrite_plainly(std::string_view text, std::span<const ByteRange> origins,
                               TracedText& out) {
  for (const CharRule rule : rules_) {
    Rewriter rewriter(text, origins, between_rules_);
    apply_rule(rule, rewriter);
    std::swap(out, between_rules_);
    text = out.view();
    origins = out.origins;
  }
}

unsigned CharMemo::learn(std::string_view character) {
  rewrite_plainly(character, {}, learned_);
  const std::string_view result = learned_.view();
  unsigned flags = kKnown;
  for (std::size_t at = 0; at < result.size(); at += utf8::length(result[at])) {
    if (unicode::combining_class(utf8::decode(&result[at]).code) != 0) flags |= kHasMarks;
  }
  Entry& entry = entries_[utf8::decode(character.data()).code];
  if (result.size() <= entry.bytes.size()) {
    std::ranges::copy(result, entry.bytes.begin());
    entry.size = result.size();
    entry.flags = flags;
  }
  return flags;
}

void CharMemo::prepare() {
  entries_ = HugeArray<Entry>(utf8::kCodePoints);
  for (std::size_t code = 0; code < ascii_.size(); ++code) {
    const auto byte = static_cast<char>(code);
    learn({&byte, 1});
    ascii_[code] = learned_.bytes.size() == 1 ? learned_.bytes[0] : kNotOneByte;
  }
}

inline bool CharMemo::rewrite_eight_ascii(const char* at, char* out) const {
  constexpr std::uint64_t kTopBits = 0x8080808080808080;
  std::uint64_t bytes = 0;
  std::memcpy(&bytes, at, sizeof bytes);
  if ((bytes & kTopBits) != 0) return false;
  std::uint64_t results = 0;
#pragma GCC unroll 8
  for (int i = 0; i < 8; ++i) {
    results |= std::uint64_t{ascii_[static_cast<std::uint8_t>(at[i])]} << 8 * i;
  }
  std::memcpy(out, &results, sizeof results);
  return (results & kTopBits) == 0;
}

bool CharMemo::rewrite(std::string_view text, Buffer<char>& out) {
  if (entries_.size() == 0) prepare();
  const Entry* const entries = entries_.data();
  out.clear();
  unsigned flags = 0;
  const char* const end = text.data() + text.size();
  for (const char* at = text.data(); at != end;) {
    const std::size_t slice = std::min<std::size_t>(kSlice, end - at);
    char* to = out.room_for(slice * sizeof(Entry));
    bool known = true;
    for (const char* const stop = at + slice; at < stop;) {
      if (stop - at >= 8 && rewrite_eight_ascii(at, to)) {
        at += 8;
        to += 8;
        continue;
      }
      const utf8::Char c = utf8::decode(at);
      const Entry& entry = entries[c.code];
      known = entry.flags != 0;
      if (!known) break;
      std::memcpy(to, &entry, sizeof entry);
      to += entry.size;
      flags |= entry.flags;
      at += c.length;
    }
    out.set_end(to);
    if (!known) {
      flags |= learn({at, utf8::length(*at)});
      out.append(learned_.bytes);
      at += utf8::length(*at);
    }
  }
  // Dropping characters commutes with a stable sort, so what ends up in order was never moved.
  return (flags & kHasMarks) == 0 || std::ranges::none_of(rules_, orders_marks) ||
         unicode::marks_are_ordered({out.data(), out.size()});
}

}  // namespace tokenmill
