#include "stages/bench/token_spellings.h"

#include <algorithm>
#include <cstring>
#include <string_view>

#include "formats/json_string.h"
#include "tokenizer/byte_alphabet.h"

namespace tokenmill {
namespace {

constexpr std::size_t kTokensAhead = 24;
// Or a long document would reserve whole arrays for all of its tokens.
constexpr std::size_t kMostAtOnce = 1024;

bool starts_character(char byte) { return (byte & 0xC0) != 0x80; }

template <std::size_t kSize>
char* put(const std::array<char, kSize>& spelling, std::size_t size, char* to) {
  std::memcpy(to, spelling.data(), kSize);
  return to + size;
}

}  // namespace

TokenSpellings::TokenSpellings(const TokenizerModel& model) : shorts_(model.info().vocab_size) {
  Buffer<char> json;
  std::string bytes;
  Long spelled;
  for (TokenId id = 0; id < shorts_.size(); ++id) {
    const std::string token = model.id_to_token(id).value_or("");
    json.clear();
    append_json_string(token, json);
    spelled.string.assign(json.data(), json.size()) += ',';

    bytes.clear();
    if (!byte_alphabet::append_bytes(token, bytes)) bytes = token;
    json.clear();
    append_json_string(bytes, json);
    spelled.text.assign(json.data() + 1, json.size() - 2);
    spelled.characters = std::ranges::count_if(bytes, starts_character);
    spelled.number = std::to_string(id) + ',';
    add(id, spelled);
  }
}

void TokenSpellings::add(TokenId id, const Long& spelled) {
  Short& entry = shorts_[id];
  if (spelled.string.size() > entry.string.size() || spelled.text.size() > entry.text.size() ||
      spelled.number.size() > entry.number.size()) {
    entry.long_index = static_cast<std::uint32_t>(longs_.size());
    longs_.push_back(spelled);
    return;
  }
  const auto fill = [](auto& array, const std::string& spelling) {
    return static_cast<std::uint8_t>(spelling.copy(array.data(), array.size()));
  };
  entry.string_size = fill(entry.string, spelled.string);
  entry.text_size = fill(entry.text, spelled.text);
  entry.number_size = fill(entry.number, spelled.number);
  entry.characters = static_cast<std::uint8_t>(spelled.characters);
}

std::uint64_t TokenSpellings::append(std::span<const TokenId> ids, std::size_t count,
                                     Outputs out) const {
  const Short* const shorts = shorts_.data();
  std::uint64_t characters = 0;
  for (std::size_t at = 0; at < count;) {
    const std::size_t room = std::min(count - at, kMostAtOnce);
    const std::size_t end = at + room;
    char* string = out.strings->room_for(room * sizeof(Short::string));
    char* text = out.texts->room_for(room * sizeof(Short::text));
    char* number = out.numbers->room_for(room * sizeof(Short::number));
    for (; at < end; ++at) {
      __builtin_prefetch(&shorts[ids[std::min(at + kTokensAhead, ids.size() - 1)]]);
      const Short& entry = shorts[ids[at]];
      if (entry.string_size == 0) [[unlikely]] {
        break;
      }
      characters += entry.characters;
      string = put(entry.string, entry.string_size, string);
      text = put(entry.text, entry.text_size, text);
      number = put(entry.number, entry.number_size, number);
    }
    out.strings->set_end(string);
    out.texts->set_end(text);
    out.numbers->set_end(number);
    if (at == end) continue;
    const Long& spelled = longs_[shorts[ids[at++]].long_index];
    out.strings->append(spelled.string);
    out.texts->append(spelled.text);
    out.numbers->append(spelled.number);
    characters += spelled.characters;
  }
  return characters;
}

}  // namespace tokenmill
