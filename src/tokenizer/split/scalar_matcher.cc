#include "tokenizer/split/scalar_matcher.h"

#include "tokenizer/split/piece_rules.h"
#include "unicode/properties.h"

namespace tokenmill {

const std::uint8_t* char_classes_for(const Pattern& pattern) {
  const bool digits_ran_first = pattern.family == Pattern::Family::kGpt2 && pattern.max_digits == 1;
  return digits_ran_first ? unicode::char_classes_after_digits() : unicode::char_classes();
}

const char* ScalarMatcher::piece_end(const char* start) const {
  return PieceRules(pattern_, table_, end_).piece_end(start);
}

}  // namespace tokenmill
