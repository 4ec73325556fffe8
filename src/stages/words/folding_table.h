#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/utf8.h"

namespace tokenmill {

// In a script without spaces, each character with its marks stands for a part of a word. In folded
// text, such a part starts with its script's byte.
enum class Script : std::uint8_t { kSpaced, kHan, kKana, kSouthEastAsian };

// What a character becomes in folded text, where zero bytes separate the words.
struct Folding {
  enum class Kind : std::uint8_t {
    kUnknown,  // Not worked out yet.
    kPlain,
    kDigit,
    kPart,      // Of a word, in a script without spaces. Its last byte is a separator.
    kPartMark,  // Likewise, but it belongs to a part that is just before it.
  };

  std::array<char, 14> bytes{};
  std::uint8_t size = 0;
  Kind kind = Kind::kUnknown;
};

// One worker's. It is filled as characters are met, since most texts use few.
class FoldingTable {
 public:
  const Folding& operator[](char32_t code) {
    const Page* page = pages_[code / kPageSize].get();
    if (page == nullptr || (*page)[code % kPageSize].kind == Folding::Kind::kUnknown) [[unlikely]] {
      return fill(code);
    }
    return (*page)[code % kPageSize];
  }

 private:
  static constexpr char32_t kPageSize = 256;
  using Page = std::array<Folding, kPageSize>;

  const Folding& fill(char32_t code);

  std::vector<std::unique_ptr<Page>> pages_{utf8::kCodePoints / kPageSize};
};

// "NAME VERSION" of the library whose Unicode data decides the folding.
std::string folding_library();

}  // namespace tokenmill
