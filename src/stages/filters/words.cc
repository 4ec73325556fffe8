#include "stages/filters/words.h"

#include "simd/kernels.h"
#include "stages/filters/byte_vector.h"
#include "stages/filters/word_edges.h"

namespace tokenmill::filters {
namespace {

// A bit for each of 64 bytes that is no ASCII letter.
std::uint64_t non_letters(const char* at) {
  std::uint64_t bits = 0;
  for (int i = 0; i < 64; i += 16) {
    bits |= std::uint64_t{bits_of((load(at + i) | 0x20) - 'a' > 25)} << i;
  }
  return bits;
}

constexpr bool is_gap(char byte) { return byte == ' ' || byte == '\n'; }

// A word of these scripts is taken to end when its letters weigh kWordWeight: two Han characters,
// three kana, or four other letters with their marks. Those are about the mean lengths.
constexpr unsigned kWordWeight = 12;
constexpr unsigned weight_of(char32_t code, unsigned traits) {
  if ((traits & kMark) != 0) return 0;
  if ((traits & kThaiLike) != 0) return 3;
  return (code >= 0x3040 && code < 0x3200) || (code >= 0xFF66 && code <= 0xFF9F) ? 4 : 6;
}

}  // namespace

void Words::split(std::string_view text, Script script) {
  script_ = script;
  tally_ = {};
  bytes_.clear();
  bytes_.room_for(text.size() + simd::kPadding);
  starts_.clear();
  starts_.room_for(text.size() + 1);
  starts_.push_back(0);
  if (script == Script::kSpaced) {
    split_spaced(text);
    return;
  }
  while (!text.empty()) split_unspaced(take_chunk(text));
}

// Most words are ASCII letters and then a space. Those take no more than a copy.
void Words::split_spaced(std::string_view text) {
  const FixedForms& forms = *forms_;
  std::size_t start = 0;
  for (std::size_t block = 0; block < text.size();) {
    // Kept in registers: to the compiler, each copy could change any member.
    char* const bytes = bytes_.data();
    std::uint32_t* starts = starts_.end();
    std::uint32_t size = starts[-1];
    std::uint64_t stops = non_letters(text.data() + block);
    if (text.size() - block < 64) stops &= (std::uint64_t{1} << (text.size() - block)) - 1;
    std::size_t stop = 0;
    for (; stops != 0; stops &= stops - 1) {
      stop = block + std::countr_zero(stops);
      const std::string_view word(text.data() + start, stop - start);
      if (text[stop] != ' ' || word.size() - 1 >= 16 || forms.may_have(word)) break;
      std::memcpy(bytes + size, word.data(), 16);
      *starts++ = size += word.size();
      start = stop + 1;
    }
    starts_.set_end(starts);
    block = stops == 0 ? block + 64 : (start = split_chunk_at(text, start, stop));
  }
  text.remove_prefix(start);
  while (!text.empty()) split_chunk(take_chunk(text));
}

// There are only ASCII letters from `start` up to `stop`. Returns where to go on.
std::size_t Words::split_chunk_at(std::string_view text, std::size_t start, std::size_t stop) {
  const char mark = text[stop];
  if (start == stop && is_gap(mark)) return stop + 1;
  if (start < stop && stop + 1 < text.size() && is_gap(text[stop + 1])) {
    const std::string_view chunk(&text[start], stop + 1 - start);
    const std::string_view word(chunk.data(), chunk.size() - 1);
    const bool comes_off = mark == ',' || mark == ';' || (mark == '.' && word.back() >= 'a');
    if (comes_off && !forms_->may_have(word) && !forms_->may_have(chunk)) {
      store(word);
      add({&text[stop], 1});
      return stop + 2;
    }
  }
  std::string_view rest = text.substr(start);
  split_chunk(take_chunk(rest));
  return text.size() - rest.size() + (rest.starts_with(' ') ? 1 : 0);
}

// Takes words off both ends in turn, until none comes off or a fixed form is left.
void Words::split_chunk(std::string_view chunk) {
  const auto is_fixed = [this](std::string_view form) { return forms_->find(form).has_value(); };
  trailing_.clear();
  while (!chunk.empty() && !is_fixed(chunk)) {
    std::size_t front = leading_word(chunk, *traits_);
    const std::string_view rest = chunk.substr(front);
    const bool is_done = rest.empty() || (front > 0 && is_fixed(rest));
    const std::size_t back = is_done ? 0 : trailing_word(rest, *traits_);
    if (front + back == 0) break;
    if (back > 0) {
      chunk.remove_suffix(back);
      trailing_.push_back(back);
      if (front > 0 && is_fixed(chunk)) front = 0;
    }
    add(chunk.substr(0, front));
    chunk.remove_prefix(front);
  }
  split_middle(chunk);
  const char* end = chunk.data() + chunk.size();
  for (std::size_t i = trailing_.size(); i-- > 0; end += trailing_[i]) add({end, trailing_[i]});
}

void Words::split_middle(std::string_view chunk) {
  if (chunk.empty()) return;
  if (const std::optional<std::size_t> first = forms_->find(chunk)) {
    add(chunk.substr(0, *first));
    add(chunk.substr(*first));
    return;
  }
  std::size_t start = 0;
  for (std::size_t at = utf8::length(chunk[0]); at < chunk.size();) {
    const auto [code, length] = utf8::decode(&chunk[at]);
    const bool is_plain = ((*traits_)(code) & (kLetter | kDigit)) != 0;
    const std::size_t inner = is_plain ? 0 : inner_word(chunk, at, *traits_);
    if (inner == 0) {
      at += length;
      continue;
    }
    if (start == 0 && is_address(chunk, *traits_)) break;
    add(chunk.substr(start, at - start));
    add(chunk.substr(at, inner));
    start = at += inner;
  }
  add(chunk.substr(start));
}

// What stands between such a script's letters and punctuation is split as in any other text.
void Words::split_unspaced(std::string_view chunk) {
  std::size_t start = 0;
  unsigned weight = 0;  // Of the word from `start` on, or 0 if that is other text.
  const auto cut = [&](std::size_t end) {
    const std::string_view part = chunk.substr(start, end - start);
    weight > 0 ? add(part) : split_chunk(part);
    start = end;
    weight = 0;
  };
  for (std::size_t at = 0; at < chunk.size();) {
    const auto [code, length] = utf8::decode(&chunk[at]);
    const unsigned traits = (*traits_)(code);
    if ((traits & (kHanKana | kThaiLike)) != 0) {
      const unsigned more = weight_of(code, traits);
      if (more > 0 && (weight == 0 || weight >= kWordWeight)) cut(at);
      weight += more;
    } else if (length > 1 && (traits & kPunctuation) != 0) {
      cut(at);
      add(chunk.substr(at, length));
      ++tally_.wide_marks;
      start += length;
    } else if (weight > 0) {
      cut(at);
    }
    at += length;
  }
  cut(chunk.size());
}

void Words::add(std::string_view word) {
  if (word.empty()) return;
  store(word);
  unsigned of_all = kNoWord;
  std::size_t chars = 0;
  for (std::size_t at = 0; at < word.size(); at += utf8::length(word[at]), ++chars) {
    const unsigned traits = traits_->at(&word[at]);
    if ((traits & kLetter) != 0) return;
    of_all &= traits;
  }
  ++tally_.letterless;
  if (of_all == 0) return;
  ++tally_.symbols;
  tally_.symbol_chars += chars;
}

void Words::store(std::string_view word) {
  const std::uint32_t start = starts_[starts_.size() - 1];
  char* const out = bytes_.data() + start;
  word.size() <= 16 ? std::memcpy(out, word.data(), 16)
                    : std::memcpy(out, word.data(), word.size());
  starts_.push_back(start + word.size());
}

}  // namespace tokenmill::filters
