#pragma once

#include "tokenizer/words/segmenter.h"

namespace tokenmill {

// The tokenizers that normalize, split into words, and segment each word: WordPiece and Unigram.
std::shared_ptr<const NativeModel> word_model(const TokenizerSource& source,
                                              SegmentationReader read_segmentation);

}  // namespace tokenmill
