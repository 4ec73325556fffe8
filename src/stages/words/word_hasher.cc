#include "stages/words/word_hasher.h"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace tokenmill {
namespace {

// Nothing before such a byte affects how the rest is folded.
bool starts_afresh(char byte) {
  const auto value = static_cast<std::uint8_t>(byte);
  if (value >= 0x80) return value >= 0xE4 && value <= 0xE9;  // U+4000 to U+9FFF: Han.
  return simd::fold_ascii_byte(byte) == 0 && (byte < '0' || byte > '9') && byte != '.' &&
         byte != ',';
}

std::size_t window_size(std::string_view text) {
  constexpr std::size_t kUsual = std::size_t{4} << 10;
  constexpr std::size_t kMost = std::size_t{256} << 10;  // Cuts a word that seems to have no end.
  for (std::size_t at = kUsual; at < text.size(); ++at) {
    if (starts_afresh(text[at]) || (at >= kMost && !utf8::is_continuation(text[at]))) return at;
  }
  return text.size();
}

bool is_decimal_separator(char32_t code) {
  return code == '.' || code == ',' || code == U'\u060C' || code == U'\u066B';
}

std::uint64_t load(const char* at) {
  std::uint64_t value = 0;
  std::memcpy(&value, at, sizeof value);
  return value;
}

// Reads 16 bytes at least.
std::uint64_t hash_word(const char* word, std::size_t size) {
  if (size > 16) [[unlikely]] {
    return XXH3_64bits(word, size);
  }
  static constexpr auto kOnesThenZeros = [] {
    std::array<char, 32> bytes{};
    std::fill_n(bytes.begin(), 16, '\xFF');
    return bytes;
  }();
  const char* mask = &kOnesThenZeros[16 - size];
  // Each constant has a byte that UTF-8 lacks, so neither factor can be zero.
  const std::uint64_t first = (load(word) & load(mask)) ^ 0xFF51'AFD7'ED55'8CCD;
  const std::uint64_t second = (load(word + 8) & load(mask + 8)) ^ 0xC4CE'B9FE'1A85'EC53;
  const auto product = static_cast<__uint128_t>(first) * second;
  return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
}

}  // namespace

std::vector<Word> WordHasher::all(std::string_view text) {
  std::vector<Word> all;
  each_window(text, 0, [&all](std::span<const Word> words) {
    all.insert(all.end(), words.begin(), words.end());
    return true;
  });
  return all;
}

std::size_t WordHasher::advance(std::string_view text, std::size_t overlap) {
  if (words_.size() > overlap) {
    const std::size_t first = words_.size() - overlap;
    for (std::size_t i = 0; i < overlap; ++i) words_[i] = words_[first + i];
    words_.resize(overlap);
  }
  const std::size_t size = window_size(text);
  fold(text.substr(0, size));
  hash_folded();
  return size;
}

const char* WordHasher::skip_digits(const char* in, const char* end) {
  while (in != end) {
    const auto [code, length] = utf8::decode(in);
    if (table_[code].kind != Folding::Kind::kDigit) break;
    in += length;
  }
  return in;
}

const char* WordHasher::skip_number(const char* in, const char* end) {
  in = skip_digits(in, end);
  if (in == end) return in;
  const auto [code, length] = utf8::decode(in);
  if (!is_decimal_separator(code)) return in;
  const char* const fraction_end = skip_digits(in + length, end);
  return fraction_end == in + length ? in : fraction_end;
}

void WordHasher::fold(std::string_view text) {
  // A character that grows has two bytes at least.
  constexpr std::size_t kMostGrowth = sizeof(Folding) / 2;
  folded_.clear();
  char* out = folded_.room_for((text.size() * kMostGrowth) + simd::kPadding);
  const char* in = text.data();
  const char* const end = in + text.size();
  const char* part_end = nullptr;
  while (in != end) {
    // A lone ASCII byte, such as a space in Russian, isn't worth the call.
    if (utf8::is_ascii(*in) && end - in > 1 && utf8::is_ascii(in[1])) {
      const std::size_t size = kernels_->fold_ascii(in, static_cast<std::size_t>(end - in), out);
      in += size;
      out += size;
      if (in == end) break;
    }
    const auto [code, length] = utf8::decode(in);
    const Folding& folding = table_[code];
    if (folding.kind == Folding::Kind::kDigit) {
      *out++ = '0';
      in = skip_number(in, end);
      continue;
    }
    if (folding.kind == Folding::Kind::kPartMark && out == part_end) --out;
    // NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): room_for() has allocated.
    std::memcpy(out, &folding, sizeof folding);
    out += folding.size;
    in += length;
    if (folding.kind != Folding::Kind::kPlain) part_end = out;
  }
  std::memset(out, 0, simd::kPadding);
  folded_.set_end(out);
}

void WordHasher::hash_folded() {
  const char* const text = folded_.data();
  const std::uint32_t* edge = edges_.room_for(folded_.size() + simd::kPadding);
  const std::uint32_t* const end = kernels_->word_edges(text, folded_.size(), edges_.data());
  Word* out = words_.room_for(static_cast<std::size_t>(end - edge) / 2);
  for (; edge != end; edge += 2) {
    const char* const word = text + edge[0];
    const auto first = static_cast<std::uint8_t>(*word);
    const Word script = first <= static_cast<std::uint8_t>(Script::kSouthEastAsian) ? first : 0;
    *out++ = (hash_word(word, edge[1] - edge[0]) << 2) + script;
  }
  words_.set_end(out);
}

}  // namespace tokenmill
