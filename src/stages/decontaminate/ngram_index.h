#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "stages/decontaminate/hash_index.h"
#include "stages/words/shingles.h"

namespace tokenmill {

struct NgramRules {
  std::size_t words = 12;
  std::size_t min_words = 8;     // From here up to `words`, a passage is matched whole.
  std::size_t min_distinct = 4;  // Words in a match, other than numbers and single letters.
};

// What evaluation files hold, as docs/decontamination.md describes. Once finished, many threads
// may search it.
class NgramIndex {
 public:
  explicit NgramIndex(const NgramRules& rules);

  // Returns whether any of the item can be matched.
  bool add_item(std::span<const std::string> strings, std::size_t file);
  void finish();

  // The file with the match that ends first in the text; of several, the lowest.
  [[nodiscard]] std::optional<std::size_t> find(std::string_view text, WordHasher& hasher) const;

 private:
  using Words = std::span<const Word>;

  // With a seam, only the n-grams across it are new.
  bool add_passage(Words words, std::size_t file, std::size_t seam = 0);
  bool add_pair(Words first, Words second, std::size_t file);
  [[nodiscard]] bool is_telling(Words run) const;
  [[nodiscard]] std::optional<std::size_t> find_in(Words words) const;

  NgramRules rules_;
  Shingler long_shingler_;
  Shingler short_shingler_;
  WordHasher hasher_;
  std::vector<Word> plain_words_;  // Sorted.
  HashIndex files_;                // By n-gram, or by short passage.
  HashIndex short_sizes_;          // By a short passage's last `min_words`: how many Words it has.
};

}  // namespace tokenmill
