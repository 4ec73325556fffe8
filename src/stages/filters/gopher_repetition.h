#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "stages/filters/filter_stage.h"
#include "stages/filters/hash_table.h"
#include "stages/filters/words.h"

namespace tokenmill::filters {

struct RepetitionRules {
  struct NGram {
    std::size_t words;
    double most;
    const char* reason;
  };

  explicit RepetitionRules(Limits keys);

  double paragraphs;
  double paragraph_chars;
  double lines;
  double line_chars;
  std::vector<NGram> top;       // Of 2 to 4 words, in that order. Those that are off are left out.
  std::vector<NGram> repeated;  // Of 5 to 10.
};

// Both give the reason to drop a text of `chars` characters, or null.
class RepetitionFilter {
 public:
  explicit RepetitionFilter(const RepetitionRules& rules) : rules_(&rules) {}

  const char* judge_lines(std::string_view text, std::size_t chars);
  const char* judge_words(const Words& words, std::size_t chars);

 private:
  struct Repeats {
    std::size_t parts = 0;
    std::size_t repeated = 0;
    std::size_t chars = 0;
  };
  struct Occurrences {
    std::uint32_t count;
    std::uint32_t first;
  };

  Repeats repeats_between(std::string_view text, std::string_view separator);
  std::size_t top_chars_bound(const Words& words);
  std::size_t top_chars(const Words& words, std::size_t n);
  void find_candidates(const Words& words);
  std::size_t repeated_chars_bound(const Words& words, std::size_t n);
  std::size_t repeated_chars(const Words& words, std::size_t n);

  const RepetitionRules* rules_;
  HashSet seen_;
  HashTable<Occurrences> occurrences_;
  std::vector<std::uint32_t> counts_;
  std::vector<std::uint8_t> sightings_;
  Buffer<std::uint32_t> slots_;
  Buffer<std::uint32_t> candidates_;
};

}  // namespace tokenmill::filters
