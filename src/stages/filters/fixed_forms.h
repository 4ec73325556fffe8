#pragma once

#include <bitset>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "stages/filters/byte_vector.h"

namespace tokenmill::filters {

// The English forms that the general rules would cut wrongly: contractions, which are two words,
// and abbreviations and emoticons, which are one.
class FixedForms {
 public:
  static const FixedForms& table();

  [[nodiscard]] bool may_have(std::string_view form) const { return sketch_[slot_of(form)]; }
  // The size of its first word, if it is one of them.
  [[nodiscard]] std::optional<std::size_t> find(std::string_view form) const {
    return may_have(form) ? look_up(form) : std::nullopt;
  }

 private:
  static constexpr std::size_t kLongest = 15;  // A std::string of that size allocates nothing.

  FixedForms();
  void add(const std::string& first, const std::string& second = {});
  void add_in_both_cases(std::string first, const std::string& second = {});
  void add_contraction(const std::string& stem, const std::string& ending);
  [[nodiscard]] std::optional<std::size_t> look_up(std::string_view form) const;

  static std::size_t slot_of(std::string_view form) {
    return (head_of(form.data(), form.size()) + form.size()) * 0x9E3779B97F4A7C15 >> 48;
  }

  std::bitset<std::size_t{1} << 16> sketch_;
  std::unordered_map<std::string, std::size_t> first_sizes_;
};

}  // namespace tokenmill::filters
