#include "tokenizer/vocabulary.h"

#include <algorithm>
#include <array>
#include <bit>

#include "tokenizer/byte_alphabet.h"
#include "tokenizer/hash_bytes.h"
#include "tokenizer/replace.h"

namespace tokenmill {
namespace {

std::uint32_t tag(std::uint64_t hash) { return static_cast<std::uint32_t>(hash >> 32) & ~kNoToken; }

}  // namespace

Vocabulary::Vocabulary(std::size_t token_count, Spelling spelling)
    : spelling_(spelling), slots_(std::bit_ceil((token_count * 7 / 4) + 1), kNoToken) {
  spans_.reserve(token_count);
}

char* Vocabulary::write_bytes(std::string_view spelling, char* out) const {
  if (spelling_ == Spelling::kByteLevel) return byte_alphabet::write_bytes(spelling, out);
  if (spelling_ == Spelling::kPlain) return std::ranges::copy(spelling, out).out;
  for (std::size_t at = 0; at < spelling.size();) {
    if (spelling[at] == ' ') return nullptr;
    const bool is_mark = spelling[at] == kSpaceMark[0] && spelling.substr(at, 3) == kSpaceMark;
    *out++ = is_mark ? ' ' : spelling[at];
    at += is_mark ? kSpaceMark.size() : 1;
  }
  return out;
}

bool Vocabulary::append_bytes(std::string_view spelling, std::string& out) const {
  return append_written(spelling.size(), out, [&](char* at) { return write_bytes(spelling, at); });
}

void Vocabulary::add(std::string_view spelling, std::uint64_t id) {
  add_each(std::array{Listed{spelling, id}});
}

void Vocabulary::add_each(std::span<const Listed> tokens) {
  for (const Listed token : tokens) store(token);
  for (const Listed token : tokens) {
    __builtin_prefetch(&slots_[hash_bytes(bytes(token.id)) & (slots_.size() - 1)]);
  }
  for (const Listed token : tokens) {
    const std::string_view text = bytes(token.id);
    if (text.empty()) continue;
    const std::uint64_t hash = hash_bytes(text);
    std::uint32_t& slot = slots_[slot_of(text, hash)];
    if (slot != kNoToken) throw UnsupportedTokenizer("a token that is listed twice");
    slot = tag(hash) | token.id;
  }
}

void Vocabulary::store(Listed token) {
  if (token.id >= kNoToken) throw UnsupportedTokenizer("ids above two million");
  const auto id = static_cast<TokenId>(token.id);
  if (!bytes(id).empty() || unmergeable_.contains(id)) {
    throw UnsupportedTokenizer("two tokens with one id");
  }
  if (id >= spans_.size()) spans_.resize(id + 1);
  ++token_count_;

  const auto begin = static_cast<std::uint32_t>(bytes_.size());
  if (!token.spelling.empty() && append_bytes(token.spelling, bytes_)) {
    spans_[id] = {begin, static_cast<std::uint32_t>(bytes_.size() - begin)};
    return;
  }
  unmergeable_.emplace(id, token.spelling);
  if (!unmergeable_ids_.emplace(token.spelling, id).second) {
    throw UnsupportedTokenizer("a token that is listed twice");
  }
}

std::size_t Vocabulary::slot_of(std::string_view wanted, std::uint64_t hash) const {
  const std::size_t mask = slots_.size() - 1;
  for (std::size_t at = hash & mask;; at = (at + 1) & mask) {
    const std::uint32_t slot = slots_[at];
    if (slot == kNoToken) return at;
    if ((slot & ~kNoToken) == tag(hash) && bytes(slot & kNoToken) == wanted) return at;
  }
}

TokenId Vocabulary::find(std::string_view bytes) const {
  return slots_[slot_of(bytes, hash_bytes(bytes))] & kNoToken;
}

void Vocabulary::find_each(std::span<const std::string_view> wanted, TokenId* ids) const {
  const std::size_t mask = slots_.size() - 1;
  std::array<std::uint64_t, 64> hashes{};
  while (!wanted.empty()) {
    const std::size_t count = std::min(wanted.size(), hashes.size());
    for (std::size_t i = 0; i < count; ++i) {
      hashes[i] = hash_bytes(wanted[i]);
      __builtin_prefetch(&slots_[hashes[i] & mask]);
    }
    // The first with the right tag is nearly always the one.
    for (std::size_t i = 0; i < count; ++i) {
      std::size_t at = hashes[i] & mask;
      while (slots_[at] != kNoToken && (slots_[at] & ~kNoToken) != tag(hashes[i])) {
        at = (at + 1) & mask;
      }
      ids[i] = slots_[at] & kNoToken;
      if (ids[i] != kNoToken) __builtin_prefetch(&spans_[ids[i]]);
    }
    for (std::size_t i = 0; i < count; ++i) __builtin_prefetch(bytes(ids[i]).data());
    for (std::size_t i = 0; i < count; ++i) {
      if (ids[i] != kNoToken && bytes(ids[i]) != wanted[i]) ids[i] = find(wanted[i]);
    }
    wanted = wanted.subspan(count);
    ids += count;
  }
}

TokenId Vocabulary::find_fallback_byte(std::uint8_t byte) const {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  return find(std::string{'<', '0', 'x', kDigits[byte / 16], kDigits[byte % 16], '>'});
}

TokenId Vocabulary::find_spelling(std::string_view spelling) const {
  if (std::string raw; !spelling.empty() && append_bytes(spelling, raw)) {
    return find(raw);
  }
  const auto found = unmergeable_ids_.find(spelling);
  return found != unmergeable_ids_.end() ? found->second : kNoToken;
}

std::optional<std::string> Vocabulary::spelling(TokenId id) const {
  if (const std::string_view text = bytes(id); !text.empty()) {
    if (spelling_ == Spelling::kByteLevel) return byte_alphabet::spell(text);
    return spelling_ == Spelling::kPlain ? std::string(text) : replaced(text, " ", kSpaceMark);
  }
  const auto found = unmergeable_.find(id);
  return found != unmergeable_.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace tokenmill
