#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "stages/filters/filter_stage.h"
#include "stages/filters/words.h"

namespace tokenmill::filters {

struct QualityRules {
  // Throws UsageError if no text could have enough stop words.
  explicit QualityRules(Limits keys);

  double min_words;
  double max_words;
  double min_mean_word_length;
  double max_mean_word_length;
  double hashes;
  double ellipses;
  double bullet_lines;
  double ellipsis_lines;
  double words_with_letters;
  double min_stop_words;
  std::vector<std::string> stop_words;  // Sorted and distinct.
  bool has_english_stop_words;
};

class QualityFilter {
 public:
  explicit QualityFilter(const QualityRules& rules) : rules_(&rules) {}

  // The reason to drop the text, or null.
  const char* judge(std::string_view text, const Words& words);

 private:
  [[nodiscard]] const char* judge_lines(std::string_view text) const;
  bool has_enough_stop_words(const Words& words);

  const QualityRules* rules_;
  std::vector<bool> found_;
};

}  // namespace tokenmill::filters
