#pragma once

#include <array>
#include <vector>

#include "base/huge_array.h"
#include "tokenizer/normalize/char_rules.h"

namespace tokenmill {

// Runs a series of rules in one pass, by remembering what they make of each character that it has
// met. It belongs to one thread.
class CharMemo {
 public:
  explicit CharMemo(std::vector<CharRule> rules);

  // False if marks need to be put in order, which is left to apply_rule().
  bool rewrite(std::string_view text, Buffer<char>& out);

  // The same, rule by rule, with origins if there are any.
  void rewrite_plainly(std::string_view text, std::span<const ByteRange> origins, TracedText& out);

 private:
  enum Flag : std::uint8_t { kKnown = 1, kHasMarks = 2 };
  struct Entry {
    std::array<char, 14> bytes;
    std::uint8_t size;
    std::uint8_t flags;
  };
  static constexpr std::uint8_t kNotOneByte = 0x80;

  void prepare();
  // Leaves the result in `learned_`, and returns its flags.
  unsigned learn(std::string_view character);
  bool rewrite_eight_ascii(const char* at, char* out) const;

  std::vector<CharRule> rules_;
  HugeArray<Entry> entries_;
  std::array<std::uint8_t, 128> ascii_{};
  TracedText learned_;
  TracedText between_rules_;
};

}  // namespace tokenmill
