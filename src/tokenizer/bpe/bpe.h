#pragma once

#include "tokenizer/bpe/bpe_spec.h"
#include "tokenizer/bpe/merge_table.h"
#include "tokenizer/bpe/start_symbols.h"
#include "tokenizer/pieces/cut_table.h"

namespace tokenmill {

// A BPE model with the tables that make it fast. Immutable. The vocabulary must outlive it.
struct Bpe {
  Bpe(const Vocabulary& tokens, std::span<const Merge> listed, bool ignore)
      : vocabulary(tokens), merges(listed), symbols(tokens, listed, merges), cuts(tokens), ignore_merges(ignore) {}

  const Vocabulary& vocabulary;
  MergeTable merges;
  StartSymbols symbols;
  CutTable cuts;
  bool ignore_merges;
};

}  // namespace tokenmill
