#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tokenizer/bpe/bpe_spec.h"

namespace tokenmill {

// Between which two bytes some merge joins tokens. SentencePiece-style BPE has no pattern to split
// by, and merges a text as one piece; but it can be cut between any other two, with the same ids.
class Seams {
 public:
  // `cut_before_blanks` adds cuts that do change the ids.
  Seams(const Vocabulary& vocabulary, std::span<const Merge> merges, bool cut_before_blanks);

  // Writes each position from `begin`, which is not zero, up to `end` that has a cut before it.
  // There must be room for one a byte. A settled token is a piece of its own.
  std::uint32_t* find_cuts(const char* text, std::uint32_t begin, std::uint32_t end,
                           std::uint32_t* out) const;

 private:
  std::uint8_t& cuts(char before, char after);

  std::vector<std::uint8_t> cuts_;  // By the two bytes as they lie in memory.
};

}  // namespace tokenmill
