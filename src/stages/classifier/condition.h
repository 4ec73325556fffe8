#pragma once

#include <string>
#include <vector>

namespace tokenmill {

// A value of --classifier: MODEL:LABEL,...>=SCORE.
struct ScoreCondition {
  std::string model;
  std::vector<std::string> labels;
  std::string test;  // All after the model's colon.
  bool above = false;
  bool or_equal = false;
  double threshold = 0;

  // Throws UsageError.
  static ScoreCondition parse(const std::string& given);

  [[nodiscard]] bool holds(double score) const {
    return score == threshold ? or_equal : (score > threshold) == above;
  }
};

}  // namespace tokenmill
