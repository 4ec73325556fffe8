#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "stages/words/shingles.h"

namespace tokenmill {

// Turns text into the hashes of its shingles. One worker's.
class TextShingles {
 public:
  explicit TextShingles(std::size_t words) : shingler_(words) {}

  // Calls `use` with one span of them after another. A span may be empty, or repeat a few.
  template <typename Use>
  void each_window(std::string_view text, Use use) {
    words_.each_window(text, shingler_.most_parts(), [&](std::span<const Word> words) {
      std::uint64_t* const first = shingles_.room_for(words.size());
      std::uint64_t* end = first;
      shingler_.each(words,
                     [&end](std::uint64_t hash, std::size_t, std::size_t) { *end++ = hash; });
      use(std::span<const std::uint64_t>(first, end));
      return true;
    });
  }

 private:
  WordHasher words_;
  Shingler shingler_;
  Buffer<std::uint64_t> shingles_;
};

}  // namespace tokenmill
