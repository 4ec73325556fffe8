#include "tokenizer/normalize/charsmap.h"

#include <cstring>

#include "base/bytes.h"
#include "base/quoting.h"
#include "base/utf8.h"
#include "tokenmill/tokenizer.h"

namespace tokenmill {
namespace {

// A unit is a value under this bit, or else a node: its label, whether a key ends there, and what
// its place is XORed with to give the block of its children. A key's value is child 0.
constexpr std::uint32_t kIsValue = 1U << 31;

std::uint32_t label_of(std::uint32_t unit) { return unit & (kIsValue | 0xFF); }
bool ends_key(std::uint32_t unit) { return (unit & 0x100) != 0; }
std::size_t offset_of(std::uint32_t unit) {
  return std::size_t{unit >> 10} << ((unit & 0x200) != 0 ? 8 : 0);
}

void require(bool sound) {
  if (!sound) throw UnsupportedTokenizer("a damaged precompiled_charsmap");
}

}  // namespace

Charsmap::Charsmap(std::string_view base64) {
  std::string bytes;
  require(append_base64_decoded(base64, bytes) && bytes.size() >= 4);
  const std::size_t count = number_at<std::uint32_t>(bytes, 0) / 4;
  require(count != 0 && count < bytes.size() / 4);
  units_.resize(count);
  std::memcpy(units_.data(), &bytes[4], 4 * count);
  replacements_ = bytes.substr(4 + (4 * count));
  check();
}

void Charsmap::check() const {
  require(utf8::is_valid(replacements_) && (units_[0] & kIsValue) == 0);
  for (std::size_t at = 0; at < units_.size(); ++at) {
    const std::uint32_t unit = units_[at];
    if ((unit & kIsValue) != 0) continue;
    const std::size_t children = at ^ offset_of(unit);
    require((children | 0xFF) < units_.size());
    if (!ends_key(unit)) continue;
    const std::size_t value = units_[children] & ~kIsValue;
    require(value <= replacements_.size() && !utf8::is_continuation(replacements_[value]));
  }
}

std::optional<std::string_view> Charsmap::find(std::string_view text) const {
  std::size_t at = offset_of(units_[0]);
  for (const char next : text) {
    const auto byte = static_cast<std::uint8_t>(next);
    const std::uint32_t unit = units_[at ^ byte];
    if (byte == 0 || label_of(unit) != byte) break;
    at ^= byte ^ offset_of(unit);
    if (ends_key(unit)) return &replacements_[units_[at] & ~kIsValue];
  }
  return std::nullopt;
}

}  // namespace tokenmill
