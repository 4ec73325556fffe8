#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/buffer.h"

namespace tokenmill {

// Lowers as Python's str.lower, removes punctuation, and joins what str.split gives by single
// spaces: any of the three, as if in that order, in one pass.
class Reshaper {
 public:
  struct Steps {
    bool lower = false;
    bool punct = false;
    bool space = false;
  };

  explicit Reshaper(Steps steps);

  void append(std::string_view valid_utf8, Buffer<char>& out) const;

 private:
  struct Fate {
    char16_t becomes;
    std::uint8_t stays;  // 0 or 1.
    std::uint8_t space;  // 1 if it is one to collapse.
  };

  [[nodiscard]] bool removes(char32_t code) const;
  [[nodiscard]] char32_t lowered(char32_t code) const;

  Steps steps_;
  std::vector<Fate> fates_;  // Of the characters up to U+FFFF.
};

}  // namespace tokenmill
