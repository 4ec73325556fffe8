#include <algorithm>

#include "base/utf8.h"
#include "tokenizer/encoder_pool.h"
#include "tokenizer/native_model.h"
#include "tokenmill/tokenizer.h"
#include "unicode/properties.h"

namespace tokenmill {
namespace {

using unicode::is_space;

// U+0120 is how the byte alphabet spells a blank.
bool is_trimmed(char32_t code) { return code == U'\u0120' || is_space(code); }

// Both take off the characters that are `unwanted`, up to `most`, and return their number.
template <typename Test>
std::size_t strip_front(std::string_view& text, Test unwanted, std::size_t most = SIZE_MAX) {
  std::size_t count = 0;
  for (; count < most && !text.empty() && unwanted(utf8::decode(text.data()).code); ++count) {
    text.remove_prefix(utf8::length(text[0]));
  }
  return count;
}

template <typename Test>
std::size_t strip_back(std::string_view& text, Test unwanted, std::size_t most = SIZE_MAX) {
  std::size_t count = 0;
  for (; count < most && !text.empty() && unwanted(utf8::decode_before(text.end()).code); ++count) {
    text.remove_suffix(utf8::decode_before(text.end()).length);
  }
  return count;
}

std::string_view stripped(std::string_view text) {
  strip_front(text, is_space);
  strip_back(text, is_space);
  return text;
}

ByteRange whole_characters(std::string_view text, ByteRange range) {
  const auto is_inside = [text](std::size_t at) {
    return at < text.size() && utf8::is_continuation(text[at]);
  };
  while (is_inside(range.begin)) --range.begin;
  while (is_inside(range.end)) ++range.end;
  return range;
}

// As `tokenizers` does: it counts blanks in the token's spelling, and takes that many characters
// off its range, whatever they are.
ByteRange trimmed(std::string_view text, ByteRange range, std::string_view spelling, bool is_first,
                  OffsetTrim trim) {
  std::string_view from_front = spelling;
  std::size_t leading = strip_front(from_front, is_trimmed);
  const std::size_t trailing = strip_back(spelling, is_trimmed);
  if ((is_first || range.begin == 0) && trim.add_prefix_space && leading == 1) leading = 0;

  const auto any = [](char32_t /*code*/) { return true; };
  std::string_view kept = text.substr(range.begin, range.end - range.begin);
  strip_front(kept, any, leading);
  std::string_view up_to_end = text.substr(0, range.end);
  if (strip_back(up_to_end, any, trailing) == trailing) strip_back(kept, any, trailing);
  const auto begin = static_cast<std::uint32_t>(kept.data() - text.data());
  return {begin, begin + static_cast<std::uint32_t>(kept.size())};
}

void trim_offsets(const TokenizerModel& model, std::string_view text, LocatedTokens& tokens) {
  const auto* const native = dynamic_cast<const NativeModel*>(&model);
  for (std::size_t i = 0; i < tokens.ids.size(); ++i) {
    ByteRange& range = tokens.offsets[i];
    const std::string listed = model.id_to_token(tokens.ids[i]).value_or("");
    const std::string_view covered = text.substr(range.begin, range.end - range.begin);
    // An added token is spelled with the white space that it took.
    const bool as_covered = stripped(covered) == stripped(listed) ||
                            (native != nullptr && native->takes_white_space(tokens.ids[i]));
    const std::string_view spelling = as_covered ? covered : listed;
    for (const OffsetTrim trim : model.info().offset_trims) {
      range = trimmed(text, range, spelling, i == 0, trim);
    }
  }
}

}  // namespace

LocatedTokens Tokenizer::encode_with_offsets(std::string_view text,
                                             const EncodeOptions& options) const {
  if (text.size() > UINT32_MAX) throw Error("offsets need a text under 4 GiB; divide it first");
  if (!utf8::is_valid(text)) throw Error("the text is not valid UTF-8; convert or repair it first");
  Buffer<TokenId> ids;
  Buffer<ByteRange> ranges;
  encoders_->lend([&](Encoder& encoder) {
    const MarkedText marked{text, {}, options.parse_special_tokens};
    std::vector<std::uint64_t> ends;
    encoder.encode_located({&marked, 1}, ids, ranges, ends);
  });

  LocatedTokens tokens{{ids.begin(), ids.end()}, {ranges.begin(), ranges.end()}};
  for (ByteRange& range : tokens.offsets) range = whole_characters(text, range);
  const TokenizerInfo& info = model_->info();
  if (!info.offset_trims.empty()) trim_offsets(*model_, text, tokens);
  if (options.add_special_tokens) {
    tokens.ids.insert(tokens.ids.begin(), info.prefix.begin(), info.prefix.end());
    tokens.ids.insert(tokens.ids.end(), info.suffix.begin(), info.suffix.end());
    tokens.offsets.insert(tokens.offsets.begin(), info.prefix.size(), {});
    tokens.offsets.resize(tokens.ids.size());
  }
  return tokens;
}

}  // namespace tokenmill
