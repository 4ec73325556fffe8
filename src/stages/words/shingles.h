#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "stages/words/mixed.h"
#include "stages/words/word_hasher.h"

namespace tokenmill {

// Lengths are in sixths of a word, so that a shingle says about as much in any script.
inline constexpr std::size_t kWordLength = 6;

constexpr std::size_t length_of(Word word) {
  constexpr std::array<std::uint8_t, 4> kByScript{kWordLength, 4, 3, 2};
  return kByScript[word % 4];
}

// Hashes shingles: at each Word, the shortest run that ends there and is `words` words long.
class Shingler {
 public:
  explicit Shingler(std::size_t words) : words_(words), powers_(most_parts() + 2, 1) {
    for (std::size_t i = 1; i < powers_.size(); ++i) powers_[i] = powers_[i - 1] * kBase;
  }

  // How many Words a shingle can have.
  [[nodiscard]] std::size_t most_parts() const { return words_ * 3; }

  // The hash of any run, which for a shingle is what each() gives.
  static std::uint64_t hash(std::span<const Word> run) {
    std::uint64_t sum = 0;
    for (const Word word : run) sum = (sum * kBase) + word;
    return mixed(sum);
  }

  // Calls use(hash, begin, end) for each shingle.
  template <typename Use>
  void each(std::span<const Word> words, Use use) const {
    Word scripts = 0;
    for (const Word word : words) scripts |= word;
    if (scripts % 4 == 0) {
      each_of_whole_words(words, use);
      return;
    }
    const std::size_t needed = words_ * kWordLength;
    std::uint64_t sum = 0;
    std::size_t length = 0;
    for (std::size_t begin = 0, last = 0; last < words.size(); ++last) {
      sum = (sum * kBase) + words[last];
      length += length_of(words[last]);
      for (; length - length_of(words[begin]) >= needed; ++begin) {
        sum -= words[begin] * powers_[last - begin];
        length -= length_of(words[begin]);
      }
      if (length >= needed) use(mixed(sum), begin, last + 1);
    }
  }

 private:
  static constexpr std::uint64_t kBase = 0x9E37'79B9'7F4A'7C15;

  template <typename Use>
  void each_of_whole_words(std::span<const Word> words, Use& use) const {
    const std::size_t size = words_;
    if (words.size() < size) return;
    const std::uint64_t power = powers_[size];
    std::uint64_t sum = 0;
    for (std::size_t i = 0; i < size; ++i) sum = (sum * kBase) + words[i];
    use(mixed(sum), 0, size);
    for (std::size_t end = size; end < words.size(); ++end) {
      sum = (sum * kBase) + (words[end] - (words[end - size] * power));
      use(mixed(sum), end + 1 - size, end + 1);
    }
  }

  std::size_t words_;
  std::vector<std::uint64_t> powers_;
};

}  // namespace tokenmill
