#pragma once

#include <string_view>
#include <vector>

#include "stages/filters/words.h"

namespace tokenmill::filters {

// Reused, so that it allocates nothing.
class Sentences {
 public:
  // One or more parts that tile the text. A sentence ends with a word that is one terminator, and
  // the punctuation after it; in Script::kThaiLike, at a space.
  const std::vector<std::string_view>& split(std::string_view text, Script script);

 private:
  Words words_;
  std::vector<std::string_view> parts_;
};

}  // namespace tokenmill::filters
