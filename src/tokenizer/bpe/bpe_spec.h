#pragma once

#include <vector>

#include "tokenizer/vocabulary.h"

namespace tokenmill {

struct Merge {
  TokenId left;
  TokenId right;
  TokenId merged;
};

// With no more merges than this, loading is too quick to repay a second thread.
inline constexpr std::size_t kFewMerges = 10000;

// A BPE model as its file states it.
struct BpeSpec {
  Vocabulary vocabulary;
  // A merge's rank is its place here, never its id. If a pair is listed twice, the later counts.
  std::vector<Merge> merges;
  // A piece that is in the vocabulary is that token, whatever the merges would make of it.
  bool ignore_merges = false;
};

}  // namespace tokenmill
