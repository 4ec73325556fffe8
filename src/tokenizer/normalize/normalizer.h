#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "tokenizer/normalize/char_memo.h"
#include "tokenizer/normalize/normalizer_steps.h"

namespace tokenmill {

// Runs a tokenizer's normalizing steps, which must outlive it, for one thread. Each result is good
// until the next call of the same function.
class Normalizer {
 public:
  explicit Normalizer(std::span<const NormalizerStep> steps);

  std::string_view normalize(std::string_view raw);

  // The bytes of `raw` that each byte of normalize(raw) comes from.
  std::span<const ByteRange> origins(std::string_view raw);

 private:
  // Leaves the result in `out`, unless there are no steps.
  void run(std::string_view text, std::span<const ByteRange> origins, TracedText& out);
  void replace(const ReplaceStep& step, Rewriter& out);
  std::optional<std::string_view> find(const ReplaceStep& step, std::string_view text);

  std::span<const NormalizerStep> steps_;
  std::vector<CharMemo> memos_;  // One for each step of rules.
  RegexSearch search_;
  TracedText normal_;
  TracedText traced_;
  TracedText between_steps_;
};

}  // namespace tokenmill
