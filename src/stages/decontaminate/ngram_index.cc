#include "stages/decontaminate/ngram_index.h"

#include <algorithm>
#include <utility>

namespace tokenmill {
namespace {

std::size_t total_length(std::span<const Word> words) {
  std::size_t length = 0;
  for (const Word word : words) length += length_of(word);
  return length;
}

}  // namespace

NgramIndex::NgramIndex(const NgramRules& rules)
    : rules_(rules),
      long_shingler_(rules.words),
      short_shingler_(rules.min_words),
      plain_words_(hasher_.all("0 a b c d e f g h i j k l m n o p q r s t u v w x y z")) {
  std::ranges::sort(plain_words_);
}

bool NgramIndex::add_item(std::span<const std::string> strings, std::size_t file) {
  std::vector<std::vector<Word>> parts;
  std::vector<Word> joined;
  for (const std::string& string : strings) {
    const std::vector<Word>& words = parts.emplace_back(hasher_.all(string));
    joined.insert(joined.end(), words.begin(), words.end());
  }
  bool added = add_passage(joined, file);
  if (parts.size() < 2) return added;

  // A page quotes the question with the right answer, whichever field or choice that is.
  const std::vector<Word>& longest = *std::ranges::max_element(parts, {}, total_length);
  if (total_length(longest) < rules_.words * kWordLength) added |= add_passage(longest, file);
  for (const std::vector<Word>& other : parts) {
    if (&other == &longest || other.empty()) continue;
    added |= add_pair(longest, other, file);
    added |= add_pair(other, longest, file);
  }
  return added;
}

bool NgramIndex::add_pair(Words first, Words second, std::size_t file) {
  first = first.last(std::min(first.size(), long_shingler_.most_parts()));
  second = second.first(std::min(second.size(), long_shingler_.most_parts()));
  std::vector<Word> joined(first.begin(), first.end());
  joined.insert(joined.end(), second.begin(), second.end());
  return add_passage(joined, file, first.size());
}

bool NgramIndex::add_passage(Words words, std::size_t file, std::size_t seam) {
  const std::size_t length = total_length(words);
  if (length < rules_.words * kWordLength) {
    if (length < rules_.min_words * kWordLength || !is_telling(words)) return false;
    short_shingler_.each(words, [&](std::uint64_t hash, std::size_t /*begin*/, std::size_t end) {
      if (end == words.size()) short_sizes_.add(hash, words.size());
    });
    files_.add(Shingler::hash(words), file);
    return true;
  }
  bool added = false;
  long_shingler_.each(words, [&](std::uint64_t hash, std::size_t begin, std::size_t end) {
    const bool is_new = seam == 0 || (begin < seam && seam < end);
    if (!is_new || !is_telling(words.subspan(begin, end - begin))) return;
    files_.add(hash, file);
    added = true;
  });
  return added;
}

bool NgramIndex::is_telling(Words run) const {
  std::size_t distinct = 0;
  for (auto word = run.begin(); word != run.end() && distinct < rules_.min_distinct; ++word) {
    const bool is_new = std::find(run.begin(), word, *word) == word;
    if (is_new && !std::ranges::binary_search(plain_words_, *word)) ++distinct;
  }
  return distinct == rules_.min_distinct;
}

void NgramIndex::finish() {
  files_.finish();
  short_sizes_.finish();
}

std::optional<std::size_t> NgramIndex::find(std::string_view text, WordHasher& hasher) const {
  std::optional<std::size_t> file;
  hasher.each_window(text, long_shingler_.most_parts(), [&](Words words) {
    file = find_in(words);
    return !file;
  });
  return file;
}

std::optional<std::size_t> NgramIndex::find_in(Words words) const {
  using Match = std::pair<std::size_t, std::size_t>;  // Its end, and its file.
  constexpr Match kNone{SIZE_MAX, 0};
  Match first = kNone;
  const auto look_up = [&](std::uint64_t hash, std::size_t /*begin*/, std::size_t end) {
    const auto found = files_.find(hash);
    if (!found.empty()) first = std::min(first, Match(end, found.front().value));
  };
  long_shingler_.each(words, look_up);
  if (!short_sizes_.empty()) {
    short_shingler_.each(words, [&](std::uint64_t ending, std::size_t /*begin*/, std::size_t end) {
      for (const HashIndex::Entry& entry : short_sizes_.find(ending)) {
        const std::size_t size = entry.value;
        if (size <= end) look_up(Shingler::hash(words.subspan(end - size, size)), end - size, end);
      }
    });
  }
  return first == kNone ? std::nullopt : std::optional(first.second);
}

}  // namespace tokenmill
