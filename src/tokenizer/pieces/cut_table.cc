#include "tokenizer/pieces/cut_table.h"

#include <algorithm>
#include <array>
#include <bit>

namespace tokenmill {

static_assert(std::endian::native == std::endian::little);

CutTable::CutTable(const Vocabulary& vocabulary)
    : shapes_(std::size_t{1} << 14), filter_((std::size_t{1} << kFilterBits) / 64) {
  for (TokenId id = 0; id < vocabulary.id_limit(); ++id) {
    const std::string_view token = vocabulary.bytes(id);
    const auto size = static_cast<int>(token.size());
    for (int at = 1; at < size; ++at) {
      if (!starts_wide_char(token[at])) continue;
      const int before = std::min(at, kContext);
      const int after = std::min(size - at, kContext);
      std::array<char, 8> bytes{};
      std::copy_n(&token[at - before], before + after, &bytes[4 - before]);
      const auto around = std::bit_cast<std::uint64_t>(bytes);
      const int shape = ((before - 1) * 4) + after - 1;
      shapes_[pair_of(around)] |= 1U << shape;
      const std::size_t bit = filter_bit(around, shape);
      filter_[bit / 64] |= std::uint64_t{1} << bit % 64;
    }
  }
}

}  // namespace tokenmill
