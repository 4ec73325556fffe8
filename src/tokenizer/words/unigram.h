#pragma once

#include "tokenizer/words/segmenter.h"

namespace tokenmill {

// Unigram takes the tokens whose scores have the largest sum, by Viterbi's algorithm.
Segmentation read_unigram(const TokenizerSource& source, const WordRules& rules);

}  // namespace tokenmill
