#include "tokenizer/native_encoder.h"

#include <algorithm>

#include "tokenizer/end_of_text.h"

namespace tokenmill {
namespace {

ByteRange range_in(std::string_view whole, std::string_view part) {
  const auto begin = static_cast<std::uint32_t>(part.data() - whole.data());
  return {begin, begin + static_cast<std::uint32_t>(part.size())};
}

void shift(std::span<ByteRange> ranges, std::uint32_t by) {
  for (ByteRange& range : ranges) range = {range.begin + by, range.end + by};
}

}  // namespace

void NativeEncoder::encode(std::span<const std::string_view> texts, const EncodeOptions& options,
                           std::optional<TokenId> eos, Buffer<TokenId>& ids,
                           std::vector<std::uint64_t>& offsets) {
  const TokenizerInfo& info = model_.info();
  PieceEncoder& unsettled = pieces();
  unsettled.clear();
  const std::size_t first_id = ids.size();
  for (const std::string_view text : texts) {
    if (options.add_special_tokens) ids.append(info.prefix);
    encode_text(text, options.parse_special_tokens, ids);
    if (options.add_special_tokens) ids.append(info.suffix);
    if (eos) ids.push_back(*eos);
    unsettled.add_offset(ids, offsets);
  }
  unsettled.settle(ids);
  if (eos) drop_second_eos(first_id, ids, std::span(offsets).last(texts.size()));
}

void NativeEncoder::encode_text(std::string_view text, bool parse_special, Buffer<TokenId>& ids) {
  model_.raw_tokens().split(
      text, parse_special,
      [&](std::string_view raw) { encode_raw(raw, raw.data() == text.data(), parse_special, ids); },
      [&ids](TokenId id) { ids.push_back(id); });
}

void NativeEncoder::encode_raw(std::string_view raw, bool first, bool parse_special,
                               Buffer<TokenId>& ids) {
  const std::string_view normal = normalize(raw);
  model_.normalized_tokens().split(
      normal, parse_special,
      [&](std::string_view plain) {
        encode_plain(plain, first && plain.data() == normal.data(), ids);
      },
      [&ids](TokenId id) { ids.push_back(id); });
}

void NativeEncoder::encode_located(std::span<const MarkedText> texts, Buffer<TokenId>& ids,
                                   Buffer<ByteRange>& ranges, std::vector<std::uint64_t>& offsets) {
  pieces().clear();
  for (const MarkedText& marked : texts) {
    model_.raw_tokens().split_marked(
        marked, [&](std::string_view raw) { locate_raw(marked, raw, ids, ranges); },
        [&](TokenId id, std::string_view token) {
          ids.push_back(id);
          ranges.push_back(range_in(marked.text, token));
        });
    offsets.push_back(ids.size());
  }
}

void NativeEncoder::locate_raw(const MarkedText& marked, std::string_view raw, Buffer<TokenId>& ids,
                               Buffer<ByteRange>& ranges) {
  const ByteRange whole = range_in(marked.text, raw);
  const std::string_view normal = normalize(raw);
  const bool changed = normal.data() != raw.data() || normal.size() != raw.size();
  if (changed) align(raw, origins_);
  const auto to_normal = [&](std::uint32_t offset) {
    offset = std::clamp(offset, whole.begin, whole.end) - whole.begin;
    if (!changed) return offset;
    return static_cast<std::uint32_t>(
        std::ranges::lower_bound(origins_, offset, {}, &ByteRange::begin) - origins_.begin());
  };
  literal_.clear();
  for (auto range = std::ranges::upper_bound(marked.literal, whole.begin, {}, &ByteRange::end);
       range != marked.literal.end() && range->begin < whole.end; ++range) {
    literal_.push_back({to_normal(range->begin), to_normal(range->end)});
  }

  const std::size_t first = ranges.size();
  model_.normalized_tokens().split_marked(
      {normal, literal_, marked.parse_special},
      [&](std::string_view plain) {
        const std::size_t before = ranges.size();
        locate_plain(plain, whole.begin == 0 && plain.data() == normal.data(), ids, ranges);
        shift(std::span(ranges).subspan(before), range_in(normal, plain).begin);
      },
      [&](TokenId id, std::string_view token) {
        ids.push_back(id);
        ranges.push_back(range_in(normal, token));
      });
  const std::span<ByteRange> found = std::span(ranges).subspan(first);
  if (changed) {
    for (ByteRange& range : found) {
      const std::uint32_t begin =
          range.begin < origins_.size() ? origins_[range.begin].begin : origins_.back().end;
      range = {begin, range.end > range.begin ? origins_[range.end - 1].end : begin};
    }
  }
  shift(found, whole.begin);
}

}  // namespace tokenmill
