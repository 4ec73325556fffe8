#include "tokenizer/bpe/start_symbols.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/utf8.h"

namespace tokenmill {
namespace {

// What stands beside a character.
enum Neighbour : std::uint8_t { kAsciiBefore, kWideBefore, kAsciiAfter, kWideAfter, kNeighbours };

constexpr std::uint32_t flag_of(int neighbour) { return 1U << (24 + neighbour); }
Neighbour before(char byte) { return utf8::is_ascii(byte) ? kAsciiBefore : kWideBefore; }
Neighbour after(char byte) { return utf8::is_ascii(byte) ? kAsciiAfter : kWideAfter; }

bool occurs_in_utf8(int byte) { return byte <= 0xF4 && byte != 0xC0 && byte != 0xC1; }

bool is_short_and_wide(std::string_view bytes) {
  return !bytes.empty() && bytes.size() <= 3 && std::ranges::none_of(bytes, utf8::is_ascii);
}

bool is_wide_character(std::string_view bytes) {
  return is_short_and_wide(bytes) && bytes.size() == utf8::length(bytes[0]) &&
         utf8::is_valid(bytes);
}

// For each character, or part of one, the earliest merges that involve it.
class EarliestMerges {
 public:
  EarliestMerges(const Vocabulary& vocabulary, std::span<const Merge> merges)
      : slots_(vocabulary.id_limit()), found_(1, kNone) {
    for (TokenId id = 0; id < vocabulary.id_limit(); ++id) {
      if (!is_short_and_wide(vocabulary.bytes(id))) continue;
      slots_[id] = static_cast<std::uint32_t>(found_.size());
      found_.push_back(kNone);
    }
    for (Rank rank = 0; rank < merges.size(); ++rank) {
      const std::uint32_t left = slots_[merges[rank].left];
      const std::uint32_t right = slots_[merges[rank].right];
      if ((left | right) == 0) continue;
      const char last = vocabulary.bytes(merges[rank].left).back();
      const char first = vocabulary.bytes(merges[rank].right).front();
      if (utf8::is_continuation(first)) {
        if (left != 0 && right != 0) inside_[{merges[rank].left, merges[rank].right}] = rank;
        continue;
      }
      for (Rank* const earliest : {&found_[left][after(first)], &found_[right][before(last)]}) {
        *earliest = std::min(*earliest, rank);
      }
    }
  }

  [[nodiscard]] Rank across(TokenId id, int neighbour) const {
    return found_[slots_[id]][neighbour];
  }

  // For two parts of one character.
  [[nodiscard]] Rank inside(TokenId left, TokenId right) const {
    const auto found = inside_.find({left, right});
    return found != inside_.end() ? found->second : kNoRank;
  }

 private:
  using Earliest = std::array<Rank, kNeighbours>;  // Across the edge of a character.
  static constexpr Earliest kNone{kNoRank, kNoRank, kNoRank, kNoRank};

  std::map<std::pair<TokenId, TokenId>, Rank> inside_;
  std::vector<std::uint32_t> slots_;  // Zero for a token of no interest.
  std::vector<Earliest> found_;
};

}  // namespace

bool lacks_utf8_bytes(const Vocabulary& vocabulary) {
  for (int value = 0; value < 256; ++value) {
    const char byte = static_cast<char>(value);
    if (occurs_in_utf8(value) && vocabulary.find({&byte, 1}) == kNoToken) return true;
  }
  return false;
}

StartSymbols::StartSymbols(const Vocabulary& vocabulary, std::span<const Merge> merges)
    : vocabulary_(vocabulary),
      every_character_(vocabulary.spelled() == Spelling::kSpaceMark),
      characters_(0x10000, kNoToken) {
  find_bytes();
  if (every_character_) {
    find_fallback_bytes(merges);
    for (TokenId id = 0; id < vocabulary.id_limit(); ++id) {
      const std::string_view bytes = vocabulary.bytes(id);
      if (is_wide_character(bytes)) characters_[utf8::decode(bytes.data()).code] = id;
    }
  } else {
    lacks_bytes_ = lacks_utf8_bytes(vocabulary);
    if (!lacks_bytes_) find_safe_characters(merges);
  }

  std::vector<std::int16_t> byte_of(vocabulary.id_limit(), -1);
  for (std::int16_t byte = 0; byte < 256; ++byte) {
    if (byte_tokens_[byte] != kNoToken) byte_of[byte_tokens_[byte]] = byte;
  }
  byte_pairs_.assign(std::size_t{256} * 256, kNoRank);
  for (Rank rank = 0; rank < merges.size(); ++rank) {
    const int left = byte_of[merges[rank].left];
    const int right = byte_of[merges[rank].right];
    if ((left | right) >= 0) byte_pairs_[(left * 256) + right] = rank;
  }
}

void StartSymbols::find_bytes() {
  for (int value = 0; value < 256; ++value) {
    const char byte = static_cast<char>(value);
    byte_tokens_[value] = vocabulary_.find({&byte, 1});
  }
}

void StartSymbols::find_fallback_bytes(std::span<const Merge> merges) {
  std::vector<bool> is_fallback(vocabulary_.id_limit());
  for (int value = 0; value < 256; ++value) {
    if (byte_tokens_[value] != kNoToken || !occurs_in_utf8(value)) continue;
    byte_tokens_[value] = vocabulary_.find_fallback_byte(value);
    if (byte_tokens_[value] == kNoToken || value == ' ') {
      throw UnsupportedTokenizer("a stand-in for characters that the vocabulary lacks");
    }
    is_fallback[byte_tokens_[value]] = true;
  }
  for (const Merge& merge : merges) {
    if (is_fallback[merge.left] || is_fallback[merge.right] || is_fallback[merge.merged]) {
      throw UnsupportedTokenizer("a merge of fallback bytes");
    }
  }
}

// While a character's own merge is still to come, only earlier ones happen. So it can start whole
// unless one of those takes its first or last part away, or would take it whole.
void StartSymbols::find_safe_characters(std::span<const Merge> merges) {
  const EarliestMerges earliest(vocabulary_, merges);
  for (TokenId id = 0; id < vocabulary_.id_limit(); ++id) {
    const std::string_view bytes = vocabulary_.bytes(id);
    if (!is_wide_character(bytes)) continue;
    std::vector<TokenId> parts;
    for (const char byte : bytes) parts.push_back(token_of(byte));
    std::uint32_t entry = id;
    const auto note_rivals = [&](TokenId first, TokenId last, Rank own) {
      for (int side = 0; side < kNeighbours; ++side) {
        if (earliest.across(side < kAsciiAfter ? first : last, side) <= own) entry |= flag_of(side);
      }
    };
    while (parts.size() > 1) {
      const bool second = parts.size() == 3 &&
                          earliest.inside(parts[1], parts[2]) < earliest.inside(parts[0], parts[1]);
      const auto left = parts.begin() + (second ? 1 : 0);
      const Rank own = earliest.inside(left[0], left[1]);
      if (own == kNoRank) break;
      note_rivals(parts.front(), parts.back(), own);
      note_rivals(id, id, own);
      *left = merges[own].merged;
      parts.erase(left + 1);
    }
    if (parts.size() == 1) characters_[utf8::decode(bytes.data()).code] = entry;
  }
}

std::uint32_t StartSymbols::write(std::string_view piece, TokenId* out) const {
  TokenId* const first = out;
  const char* const end = piece.data() + piece.size();
  for (const char* at = piece.data(); at != end;) {
    if (utf8::is_ascii(*at)) {
      *out = token_of(*at++);
      out += *out != kNoToken ? 1 : 0;
      continue;
    }
    const utf8::Char c = utf8::decode(at);
    const char* const next = at + c.length;
    TokenId whole = kNoToken;
    if (c.code < characters_.size()) {
      const std::uint32_t beside = (at != piece.data() ? flag_of(before(at[-1])) : 0) |
                                   (next != end ? flag_of(after(*next)) : 0);
      if ((characters_[c.code] & beside) == 0) whole = characters_[c.code] & kNoToken;
    } else if (every_character_) {
      whole = vocabulary_.find({at, next});
    }
    if (whole != kNoToken) {
      *out++ = whole;
      at = next;
    }
    for (; at != next; ++at) {
      *out = token_of(*at);
      out += *out != kNoToken ? 1 : 0;
    }
  }
  return static_cast<std::uint32_t>(out - first);
}

}  // namespace tokenmill
