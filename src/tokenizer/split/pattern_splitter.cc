#include "tokenizer/split/pattern_splitter.h"

#include <bit>

#include "base/utf8.h"
#include "tokenizer/split/mask_rules.h"
#include "tokenizer/split/scalar_matcher.h"
#include "unicode/properties.h"

namespace tokenmill {
namespace {

// No pattern looks behind, so a window may begin at any piece. Text after a window can change at
// most its last three pieces (o200k: "漢" "ABC" "'l", before "l").
constexpr std::size_t kUnsettledPieces = 3;

constexpr std::uint64_t bit(std::size_t position) { return std::uint64_t{1} << position % 64; }
constexpr std::uint64_t bits_below(std::size_t position) { return bit(position) - 1; }

// There must be one.
std::size_t last_bit_up_to(const std::uint64_t* words, std::size_t position) {
  std::size_t index = position / 64;
  std::uint64_t word = words[index] & (bit(position) | bits_below(position));
  while (word == 0) word = words[--index];
  return (index * 64) + 63 - std::countl_zero(word);
}

// There must be one.
std::size_t first_bit_from(const std::uint64_t* words, std::size_t position) {
  std::size_t index = position / 64;
  std::uint64_t word = words[index] & ~bits_below(position);
  while (word == 0) word = words[++index];
  return (index * 64) + std::countr_zero(word);
}

void clear_bits(std::uint64_t* words, std::size_t begin, std::size_t end) {
  const std::uint64_t before = words[begin / 64] & bits_below(begin);
  const std::uint64_t after = words[end / 64] & ~bits_below(end);
  for (std::size_t index = begin / 64; index <= end / 64; ++index) words[index] = 0;
  words[begin / 64] |= before;
  words[end / 64] |= after;
}

// Splits again, by the scalar matcher, between the anchors around each doubt.
void settle_doubts(const Pattern& pattern, std::string_view text, PieceBits bits) {
  const ScalarMatcher matcher(pattern, text);
  // The end of the text stops every search.
  bits.anchors[text.size() / 64] |= bit(text.size());
  bits.doubts[text.size() / 64] |= bit(text.size());
  for (std::size_t end = 0;;) {
    const std::size_t doubt = first_bit_from(bits.doubts, end);
    if (doubt == text.size()) return;
    std::size_t at = last_bit_up_to(bits.anchors, doubt);
    end = first_bit_from(bits.anchors, doubt + 1);
    clear_bits(bits.starts, at, end);
    for (; at < end; at = matcher.piece_end(&text[at]) - text.data()) {
      bits.starts[at / 64] |= bit(at);
    }
  }
}

}  // namespace

PatternSplitter::PatternSplitter(const Pattern& pattern, const simd::Kernels& kernels,
                                 std::size_t window_bytes)
    : pattern_(pattern), kernels_(kernels), window_bytes_(window_bytes) {}

Pieces PatternSplitter::next(std::string_view& text) {
  for (std::size_t limit = window_bytes_;; limit *= 2) {
    std::size_t size = std::min(limit, text.size());
    while (size < text.size() && utf8::is_continuation(text[size])) ++size;
    char* const copy = padded_room(window_, size);
    std::memcpy(copy, text.data(), size);

    std::uint32_t* const bounds = bounds_.room_for(size + simd::kPadding);
    std::uint32_t* end = kernels_.classify != nullptr ? match_by_masks({copy, size}, bounds)
                                                      : match_each_piece({copy, size}, bounds);
    *end = static_cast<std::uint32_t>(size);
    if (size < text.size()) {
      if (end <= bounds + kUnsettledPieces) continue;
      end -= kUnsettledPieces;
    }
    text.remove_prefix(*end);
    return {copy, {bounds, end + 1}};
  }
}

std::uint32_t* PatternSplitter::match_each_piece(std::string_view window,
                                                 std::uint32_t* out) const {
  const ScalarMatcher matcher(pattern_, window);
  const char* const end = window.data() + window.size();
  for (const char* at = window.data(); at != end; at = matcher.piece_end(at)) {
    *out++ = static_cast<std::uint32_t>(at - window.data());
  }
  return out;
}

std::uint32_t* PatternSplitter::match_by_masks(std::string_view window, std::uint32_t* out) {
  const std::size_t blocks = (window.size() / 64) + 1;
  simd::CharMasks* const masks = masks_.room_for(blocks + 1);
  kernels_.classify(window.data(), blocks + 1, unicode::char_classes(), detail_needed(pattern_),
                    masks);

  std::uint64_t* const words = bits_.room_for(3 * blocks);
  const PieceBits bits{words, words + blocks, words + (2 * blocks)};
  apply_mask_rules(pattern_, masks, blocks, bits);
  bits.starts[0] |= 1;
  bits.anchors[0] |= 1;
  settle_doubts(pattern_, window, bits);
  bits.starts[blocks - 1] &= bits_below(window.size());
  return kernels_.bit_positions(bits.starts, blocks, out);
}

}  // namespace tokenmill
