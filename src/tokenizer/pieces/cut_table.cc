#include "tokenizer/pieces/cut_table.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "simd/portable.h"

namespace tokenmill {

static_assert(std::endian::native == std::endian::little);

constexpr std::uint8_t kFirstLead = 0xC0;

CutTable::CutTable(const Vocabulary& vocabulary)
    : shapes_(std::size_t{1} << 14), filter_((std::size_t{1} << kFilterBits) / 64) {
  for (TokenId id = 0; id < vocabulary.id_limit(); ++id) {
    const std::string_view token = vocabulary.bytes(id);
    const auto size = static_cast<int>(token.size());
    for (int at = 1; at < size; ++at) {
      if (static_cast<std::uint8_t>(token[at]) < kFirstLead) continue;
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

std::size_t CutTable::find_cuts(const char* at, const char* end, const char** cuts) const {
  std::uint64_t leads = simd::bits_where(at, [](simd::Bytes bytes) { return bytes >= kFirstLead; });
  if (end - at < 64) leads &= (std::uint64_t{1} << (end - at)) - 1;
  std::size_t count = 0;
  for (; leads != 0; leads &= leads - 1) {
    const char* const place = cuts[count] = at + __builtin_ctzll(leads);
    std::uint64_t around = 0;
    std::memcpy(&around, place - 4, sizeof around);
    const unsigned shapes = shapes_[pair_of(around)];
    // In Chinese this one decides, as often one way as the other: it must not be a branch.
    unsigned spanned = has(around, kFullShape);
    for (unsigned others = shapes & ~(1U << kFullShape); others != 0; others &= others - 1) {
      spanned |= has(around, __builtin_ctz(others));
    }
    count += spanned ^ 1;
  }
  return count;
}

}  // namespace tokenmill
