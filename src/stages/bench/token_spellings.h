#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "base/huge_array.h"
#include "tokenizer/model.h"

namespace tokenmill {

// Each token of a byte-level vocabulary as JSON has it, in three ways.
class TokenSpellings {
 public:
  struct Outputs {
    Buffer<char>* strings;  // Gets "Ġthe", for each token, comma included.
    Buffer<char>* texts;    // Gets its bytes, escaped. They may be a part of a character.
    Buffer<char>* numbers;  // Gets its id and a comma.
  };

  explicit TokenSpellings(const TokenizerModel& model);

  // Appends the first `count` of `ids`, and returns how many characters their text has. The rest
  // are those that will be asked for next.
  [[nodiscard]] std::uint64_t append(std::span<const TokenId> ids, std::size_t count,
                                     Outputs out) const;

 private:
  // One cache line, since misses are most of the cost. Copying a whole array takes no call and no
  // branch, and the next spelling overwrites the excess.
  struct alignas(64) Short {
    std::array<char, 32> string;
    std::array<char, 16> text;
    std::array<char, 8> number;
    std::uint8_t string_size;  // 0 if a spelling doesn't fit.
    std::uint8_t text_size;
    std::uint8_t number_size;
    std::uint8_t characters;
    std::uint32_t long_index;
  };

  struct Long {
    std::string string;
    std::string text;
    std::string number;
    std::uint64_t characters = 0;
  };

  void add(TokenId id, const Long& spelled);

  HugeArray<Short> shorts_;
  std::vector<Long> longs_;
};

}  // namespace tokenmill
