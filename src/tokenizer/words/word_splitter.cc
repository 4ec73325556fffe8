#include "tokenizer/words/word_splitter.h"

#include <algorithm>

#include "base/utf8.h"

namespace tokenmill {
namespace {

bool ends_word(unsigned role) { return (role & (WordRules::kDropped | WordRules::kAlone)) != 0; }
bool is_copied(unsigned role) { return (role & (WordRules::kDropped | WordRules::kMark)) == 0; }

}  // namespace

WordSplitter::WordSplitter(const WordRules& rules, std::size_t window_bytes)
    : rules_(rules),
      window_bytes_(window_bytes),
      marking_(actions_of(true)),
      not_marking_(actions_of(false)) {
  for (std::size_t code = 0; code < kAscii; ++code) {
    row_after_[code] = ends_word(rules.roles[code]) ? kAscii : 0;
  }
}

WordSplitter::Actions WordSplitter::actions_of(bool marking) const {
  Actions actions{};
  for (const std::size_t row : {std::size_t{0}, kAscii}) {
    for (unsigned role = 0; role < WordRules::kRoles; ++role) {
      if ((role & WordRules::kDropped) != 0) continue;
      const bool first = row != 0 || (role & WordRules::kAlone) != 0;
      const bool mark = (role & WordRules::kMark) != 0;
      Action& action = actions.by_role[row + role];
      action.bytes[0] = ' ';
      action.size = mark || (first && marking) ? 1 : 0;
      action.begins_word = first || (mark && rules_.metaspace.split) ? 1 : 0;
    }
    for (unsigned code = 0; code < kAscii; ++code) {
      const unsigned role = rules_.roles[code];
      Action& action = actions.ascii[row + code] = actions.by_role[row + role];
      if (is_copied(role)) action.bytes[action.size++] = static_cast<char>(code);
    }
  }
  return actions;
}

const char* WordSplitter::copy(const char* at, const char* stop, const Actions& actions) {
  const std::size_t most = (2 * (stop - at)) + 4;
  check_piece_fits(words_.size() + most);
  words_.room_for(most + simd::kPadding);
  char* const words = words_.data();
  std::size_t size = words_.size();
  std::uint32_t* start = starts_.room_for(most);
  const std::uint8_t* const roles = rules_.roles.data();
  std::size_t row = row_;
  const auto act = [&](const Action& action) {
    const std::size_t added = action.size;
    const std::size_t begun = action.begins_word;
    std::memcpy(words + size, &action, sizeof action);
    *start = static_cast<std::uint32_t>(size);
    start += begun;
    size += added;
  };
  while (at < stop) {
    if (utf8::is_ascii(*at)) {
      const auto code = static_cast<std::uint8_t>(*at++);
      act(actions.ascii[row + code]);
      row = row_after_[code];
      continue;
    }
    const utf8::Char c = utf8::decode(at);
    const unsigned role = roles[c.code];
    act(actions.by_role[row + role]);
    row = ends_word(role) ? kAscii : 0;
    if (stop - at >= 4) {
      std::memcpy(words + size, at, 4);
    } else {
      std::memcpy(words + size, at, c.length);
    }
    size += is_copied(role) ? c.length : 0;
    at += c.length;
  }
  words_.set_end(words + size);
  starts_.set_end(start);
  row_ = row;
  return at;
}

// The word after the first `count`, which may be unfinished, moves to the front.
void WordSplitter::hand_over(std::size_t count,
                             const std::function<void(const Pieces&)>& on_words) {
  std::memset(words_.end(), ' ', simd::kPadding);
  on_words({words_.data(), {starts_.data(), count + 1}});
  const std::size_t rest = words_.size() - starts_[count];
  std::memmove(&words_[simd::kPadding], words_.end() - rest, rest);
  words_.resize(simd::kPadding + rest);
  starts_.resize(1);
}

void WordSplitter::split(std::string_view text, std::size_t marked,
                         const std::function<void(const Pieces&)>& on_words) {
  words_.resize(simd::kPadding);
  std::ranges::fill(words_, ' ');
  starts_.clear();
  row_ = kAscii;
  for (std::size_t done = 0; done < text.size();) {
    if (starts_.size() > 1) hand_over(starts_.size() - 1, on_words);
    const bool marking = done < marked;
    const std::size_t stop =
        std::min({done + window_bytes_, text.size(), marking ? marked : SIZE_MAX});
    done = copy(&text[done], text.data() + stop, marking ? marking_ : not_marking_) - text.data();
  }
  if (starts_.empty()) return;
  starts_.push_back(words_.size());
  hand_over(starts_.size() - 1, on_words);
}

}  // namespace tokenmill
