#pragma once

#include <cstddef>

namespace tokenmill {

// What --dedup asks for.
struct DedupPlan {
  bool exact = false;
  bool paragraphs = false;
  bool minhash = false;
  std::size_t words = 5;  // In a MinHash shingle.
  std::size_t bands = 14;
  std::size_t rows = 8;                   // Hashes in a band.
  std::size_t paragraph_min_chars = 100;  // Shorter paragraphs may repeat.
  std::size_t stages_before = 0;          // How many of the job's stages come before it.

  [[nodiscard]] bool is_on() const { return exact || paragraphs || minhash; }
};

}  // namespace tokenmill
