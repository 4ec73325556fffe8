#pragma once

#include "base/meanwhile.h"
#include "tokenizer/bpe/bpe_spec.h"
#include "tokenizer/bpe/merge_table.h"
#include "tokenizer/bpe/start_symbols.h"
#include "tokenizer/pieces/cut_table.h"

namespace tokenmill {

// A BPE model with the tables that make it fast. Immutable. The vocabulary must outlive it.
struct Bpe {
  Bpe(const Vocabulary& tokens, std::span<const Merge> listed, bool ignore)
      : Bpe(tokens, listed, ignore,
            meanwhile(listed.size() > kFewMerges, [listed] { return MergeTable(listed); })) {}

  const Vocabulary& vocabulary;
  StartSymbols symbols;
  CutTable cuts;
  MergeTable merges;
  bool ignore_merges;

 private:
  Bpe(const Vocabulary& tokens, std::span<const Merge> listed, bool ignore,
      std::future<MergeTable> table)
      : vocabulary(tokens),
        symbols(tokens, listed),
        cuts(tokens),
        merges(table.get()),
        ignore_merges(ignore) {}
};

}  // namespace tokenmill
