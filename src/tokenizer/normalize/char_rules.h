#pragma once

#include <cstdint>

#include "tokenizer/normalize/rewriter.h"

namespace tokenmill {

// A step that rewrites each character alone, except that decomposing also puts marks in order.
enum class CharRule : std::uint8_t {
  kBertClean,
  kBertPadIdeographs,
  kBertStripAccents,
  kStripAccents,
  kLowercase,
  kNfd,
  kNfkd,
};

constexpr bool orders_marks(CharRule rule) {
  return rule == CharRule::kNfd || rule == CharRule::kNfkd;
}

// The plain way. CharMemo is the fast one.
void apply_rule(CharRule rule, Rewriter& out);

}  // namespace tokenmill
