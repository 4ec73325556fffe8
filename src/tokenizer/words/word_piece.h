#pragma once

#include "tokenizer/words/segmenter.h"

namespace tokenmill {

// WordPiece takes the longest token, again and again. A word that can't be finished so, or is too
// long, is one unknown token.
Segmentation read_word_piece(const TokenizerSource& source, const WordRules& rules);

}  // namespace tokenmill
