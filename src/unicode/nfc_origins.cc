#include "unicode/nfc_origins.h"

#include <algorithm>
#include <string>

#include "unicode/nfc.h"

namespace tokenmill::unicode {

// Nothing combines with the ASCII character after it, so a text can be normalized in runs that
// start at one. Within a run, only what lies between the unchanged ends is a guess.
void find_nfc_origins(std::string_view text, std::vector<std::uint32_t>& origins) {
  origins.clear();
  std::string scratch;
  for (std::size_t begin = 0, end = 0; begin < text.size(); begin = end) {
    do {
      ++end;
    } while (end < text.size() && static_cast<unsigned char>(text[end]) >= 0x80);
    const std::string_view run = text.substr(begin, end - begin);
    const std::string_view normal = run.size() == 1 ? run : to_nfc(run, scratch);
    std::size_t tail = 0;
    while (tail < std::min(run.size(), normal.size()) &&
           run[run.size() - 1 - tail] == normal[normal.size() - 1 - tail]) {
      ++tail;
    }
    const std::size_t last_changed = std::max<std::size_t>(run.size() - tail, 1) - 1;
    for (std::size_t i = 0; i < normal.size(); ++i) {
      const std::size_t left = normal.size() - i;
      origins.push_back(left <= tail ? end - left : begin + std::min(i, last_changed));
    }
  }
  origins.push_back(text.size());
}

}  // namespace tokenmill::unicode
