#pragma once

#include <utility>

#include "tokenizer/bpe/bpe_spec.h"
#include "tokenizer/bpe/cut_table.h"
#include "tokenizer/bpe/merge_table.h"

namespace tokenmill {

// A BPE model with the tables that make it fast. Immutable.
struct Bpe {
  explicit Bpe(BpeSpec spec)
      : merges(spec),
        cuts(spec.vocabulary),
        vocabulary(std::move(spec.vocabulary)),
        ignore_merges(spec.ignore_merges) {}

  MergeTable merges;
  CutTable cuts;
  Vocabulary vocabulary;
  bool ignore_merges;
};

}  // namespace tokenmill
