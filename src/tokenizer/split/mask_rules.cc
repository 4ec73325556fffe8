// Finds the piece starts of 64 bytes at once. With the lowest bit drawn first, for GPT-2:
//
//   text                          so  we go, 12
//   letter                        11..11.11....
//   blank                         ..11..1...1..
//   first of a run                1...1..1.1.1.   less those that follow a blank,
//   first and last spaces         ..11..1...1..   gives
//   starts                        1.11..1..11..

#include "tokenizer/split/mask_rules.h"

#include <utility>

namespace tokenmill {
namespace {

using Mask = std::uint64_t;
using simd::CharMasks;
using enum Pattern::Family;

struct BlockBits {
  Mask starts;
  Mask anchors;
  Mask doubts;
};

// Moves a stream of masks forward by `kBy` bytes: bit i then describes byte i - kBy.
template <int kBy = 1>
class Previous {
 public:
  Mask operator()(Mask now) { return now << kBy | std::exchange(last_, now) >> (64 - kBy); }

 private:
  Mask last_ = 0;
};

// Bit i describes byte i + 1.
Mask following(Mask now, Mask next_block) { return now >> 1 | next_block << 63; }

// Carries each seed through the run that it is in, to the first byte after that run.
class PastRun {
 public:
  Mask operator()(Mask seeds, Mask run) {
    const Mask sum = run + (seeds | carry_);
    carry_ = sum < run ? 1 : 0;
    return sum & ~run;
  }

 private:
  Mask carry_ = 0;
};

// The fourth and later bytes of runs.
class LongRuns {
 public:
  Mask operator()(Mask run) {
    const Mask second = run & one_back_(run);
    return second & two_back_(second);
  }

 private:
  Previous<1> one_back_;
  Previous<2> two_back_;
};

class Gpt2Rules {
 public:
  explicit Gpt2Rules(const Pattern& pattern)
      : digits_first_(pattern.max_digits == 1 ? ~Mask{} : 0) {}

  BlockBits operator()(const CharMasks& m, const CharMasks& next) {
    const Mask other = ~(m.letter | m.number | m.space);
    const Mask after_number = number_(m.number);
    const Mask runs =
        (m.letter & ~letter_(m.letter)) | (m.number & ~after_number) | (other & ~other_(other));
    const Mask first_space = m.space & ~space_(m.space);
    const Mask lone_digits = m.number & digits_first_;
    const Mask last_space =
        m.space & ~following(m.space | lone_digits, next.space | (next.number & digits_first_));
    const Mask starts =
        (runs & ~blank_(m.blank)) | first_space | last_space | (lone_digits & ~m.continuation);

    const Mask line_start = newline_(m.newline) & ~m.space & ~digits_first_;
    const Mask fourth_byte = m.continuation & two_back_(m.continuation) & one_back_(m.continuation);
    return {starts, first_space | line_start | (after_number & ~m.number),
            (starts & m.apostrophe & following(m.letter, next.letter)) | (m.space & m.non_ascii) |
                (fourth_byte & digits_first_)};
  }

 private:
  Mask digits_first_;
  Previous<> letter_, number_, other_, space_, blank_, newline_, one_back_;
  Previous<2> two_back_;
};

// What cl100k, o200k and DeepSeek share: short groups of digits, line ends that stick to the
// punctuation before them, and white space that is cut after its last line end.
class SharedRules {
 public:
  explicit SharedRules(const Pattern& pattern) : one_digit_(pattern.max_digits == 1) {}

  struct Result : BlockBits {
    Mask other_starts;
    Mask after_other;
    Mask after_inline_space;  // That space is a piece's prefix if a letter follows it.
    Mask after_tail;
  };

  // White space leaves its last character to a `visible_next` one. A line start anchors unless it
  // is `may_join_tail`.
  Result operator()(const CharMasks& m, Mask other, Mask visible_next, Mask may_join_tail) {
    Result out{};
    out.after_other = other_(other);
    out.other_starts = other & ~out.after_other & ~blank_(m.blank);

    const Mask tail_starts = m.newline & (out.after_other | tail_carry_);
    const Mask tail = m.newline & ~(m.newline + tail_starts);
    out.after_tail = tail << 1 | std::exchange(tail_carry_, tail >> 63);

    const Mask after_space = space_(m.space);
    const Mask after_newline = newline_(m.newline);
    const Mask inline_space = m.space & ~m.newline;
    out.after_inline_space = after_space & ~after_newline;
    const Mask space_starts =
        (m.space & ~tail & ~after_space) | (inline_space & (after_newline | visible_next));

    out.anchors = (inline_space & ~after_space) | (after_newline & ~m.space & ~may_join_tail) |
                  (m.number ^ number_(m.number));
    out.starts = out.other_starts | space_starts | (one_digit_ ? m.number & ~m.continuation : 0);
    out.doubts = (m.newline & out.after_inline_space) | (m.space & m.non_ascii) |
                 (one_digit_ ? 0 : long_numbers_(m.number));
    return out;
  }

 private:
  bool one_digit_;
  Mask tail_carry_ = 0;
  Previous<> other_, blank_, space_, newline_, number_;
  LongRuns long_numbers_;
};

// cl100k and o200k: a word takes one character before it, if that would start a piece.
template <Pattern::Family kFamily>
class PrefixedWordRules {
 public:
  explicit PrefixedWordRules(const Pattern& pattern)
      : shared_(pattern),
        marks_join_(kFamily == kO200k || pattern.marks_join_letters),
        contractions_(pattern.contractions ? ~Mask{} : 0) {}

  BlockBits operator()(const CharMasks& m, const CharMasks& next) {
    const Mask letter = marks_join_ ? m.letter | m.mark : m.letter;
    const Mask other = ~(letter | m.number | m.space);
    auto out = shared_(m, other, ~following(m.space, next.space), kFamily == kO200k ? m.slash : 0);

    const Mask after_prefix = past_char_(other_starts_(out.other_starts), m.continuation);
    const Mask after_letter = letter_(letter);
    out.starts |= letter & ~after_letter & ~after_prefix & ~out.after_inline_space;

    const Mask apostrophe = m.apostrophe & following(m.letter, next.letter) & contractions_;
    if constexpr (kFamily == kO200k) {
      const Mask after_lower = lower_(m.lower);
      const Mask after_caseless = after_letter & ~after_lower & ~upper_(m.upper);
      out.starts |= m.upper & after_lower;
      out.doubts |= (apostrophe & after_letter) | (m.upper & after_caseless) |
                    (m.mark & out.after_other) | (m.slash & out.after_tail);
    } else {
      out.doubts |= apostrophe & out.other_starts;
    }
    return {out.starts, out.anchors, out.doubts};
  }

 private:
  SharedRules shared_;
  bool marks_join_;
  Mask contractions_;
  Previous<> other_starts_, letter_, lower_, upper_;
  PastRun past_char_;
};

class DeepSeekRules {
 public:
  explicit DeepSeekRules(const Pattern& pattern) : shared_(pattern) {}

  BlockBits operator()(const CharMasks& m, const CharMasks& next) {
    const auto hidden = [](const CharMasks& of) { return of.space | of.number | of.han_kana; };
    const Mask letter = m.letter | m.mark;
    const Mask symbol = m.symbol & ~m.han_kana;
    auto out = shared_(m, symbol, ~following(hidden(m), hidden(next)), 0);

    // ASCII punctuation that starts a piece takes the ASCII letters after it, and no others.
    const Mask ascii_letter = m.letter & ~m.non_ascii;
    const Mask joined = ascii_starts_(out.other_starts & ~m.non_ascii) & ascii_letter;
    out.starts |= (letter & ~letter_(letter) & ~joined & ~out.after_inline_space) |
                  past_letters_(joined, ascii_letter);
    out.anchors |= m.han_kana ^ han_kana_(m.han_kana);
    out.doubts |= ~(letter | m.number | m.space | symbol);
    return {out.starts, out.anchors, out.doubts};
  }

 private:
  SharedRules shared_;
  Previous<> ascii_starts_, letter_, han_kana_;
  PastRun past_letters_;
};

template <typename Rules>
void apply(Rules rules, const CharMasks* masks, std::size_t blocks, PieceBits out) {
  for (std::size_t i = 0; i < blocks; ++i) {
    const BlockBits bits = rules(masks[i], masks[i + 1]);
    out.starts[i] = bits.starts | bits.anchors;
    out.anchors[i] = bits.anchors;
    out.doubts[i] = bits.doubts;
  }
}

}  // namespace

simd::MaskDetail detail_needed(const Pattern& pattern) {
  const bool basic =
      pattern.family == kGpt2 || (pattern.family == kCl100k && !pattern.marks_join_letters);
  return basic ? simd::MaskDetail::kBasic : simd::MaskDetail::kFull;
}

void apply_mask_rules(const Pattern& pattern, const CharMasks* masks, std::size_t blocks,
                      PieceBits out) {
  switch (pattern.family) {
    case kGpt2:
      apply(Gpt2Rules(pattern), masks, blocks, out);
      break;
    case kCl100k:
      apply(PrefixedWordRules<kCl100k>(pattern), masks, blocks, out);
      break;
    case kO200k:
      apply(PrefixedWordRules<kO200k>(pattern), masks, blocks, out);
      break;
    case kDeepSeek:
      apply(DeepSeekRules(pattern), masks, blocks, out);
      break;
  }
}

}  // namespace tokenmill
