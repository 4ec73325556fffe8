#pragma once

#include <vector>

#include "base/shared_text.h"

namespace tokenmill {

// The scores of a Unigram tokenizer.json, to the bit as `tokenizers` reads them. Its JSON parser
// rounds twice, which changes a quarter of T5's scores, and the last bit decides ties.
std::vector<double> read_unigram_scores(const SharedText& json);

}  // namespace tokenmill
