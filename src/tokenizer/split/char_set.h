#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "base/utf8.h"
#include "unicode/properties.h"

namespace tokenmill {

// A set of the code points that UTF-8 can hold, as sorted ranges that don't touch.
class CharSet {
 public:
  CharSet() = default;
  explicit CharSet(std::span<const unicode::Range> ranges) {
    std::vector<unicode::Range> sorted;
    for (const auto [first, last] : ranges) {
      if (first < kSurrogates.first) sorted.push_back({first, std::min(last, U'\uD7FF')});
      if (last > kSurrogates.last) sorted.push_back({std::max(first, U'\uE000'), last});
    }
    std::ranges::sort(sorted, {}, &unicode::Range::first);
    for (const unicode::Range range : sorted) {
      if (ranges_.empty() || ranges_.back().last + 1 < range.first) ranges_.push_back(range);
      ranges_.back().last = std::max(ranges_.back().last, range.last);
    }
  }
  CharSet(char32_t first, char32_t last) : CharSet(std::vector<unicode::Range>{{first, last}}) {}
  explicit CharSet(char32_t only) : CharSet(only, only) {}

  [[nodiscard]] const std::vector<unicode::Range>& ranges() const { return ranges_; }

  CharSet operator|(const CharSet& other) const {
    std::vector<unicode::Range> both = ranges_;
    both.insert(both.end(), other.ranges_.begin(), other.ranges_.end());
    return CharSet(both);
  }
  CharSet operator&(const CharSet& other) const { return ~(~*this | ~other); }
  CharSet operator~() const {
    std::vector<unicode::Range> gaps;
    char32_t next = 0;
    for (const auto [first, last] : ranges_) {
      if (next < first) gaps.push_back({next, first - 1});
      next = last + 1;
    }
    if (next < utf8::kCodePoints) gaps.push_back({next, utf8::kCodePoints - 1});
    return CharSet(gaps);
  }

 private:
  static constexpr unicode::Range kSurrogates{0xD800, 0xDFFF};

  std::vector<unicode::Range> ranges_;
};

}  // namespace tokenmill
