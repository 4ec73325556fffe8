#include "stages/filters/gopher_repetition.h"

#include <string>
#include <utility>

#include "base/names.h"
#include "stages/filters/byte_vector.h"
#include "tokenizer/hash_bytes.h"

// The n-gram rules would put every word in nine hash tables. But most documents are far from every
// limit, which cheap upper bounds show. Only the others are counted exactly.

namespace tokenmill::filters {
namespace {

constexpr std::size_t kLongestTop = 4;
constexpr std::size_t kShortestRepeated = 5;
constexpr std::size_t kProbeBytes = 12;
constexpr std::uint64_t kOdd = 0x9E3779B97F4A7C15;

// For a table of at least `slots`, indexed by the top bits of a hash.
int shift_for(std::size_t slots) {
  return 64 - static_cast<int>(std::bit_width(std::clamp<std::size_t>(slots, 2, 1 << 26) - 1));
}

}  // namespace

RepetitionRules::RepetitionRules(Limits keys)
    : paragraphs(keys.most_share("max_duplicate_paragraphs", 0.3)),
      paragraph_chars(keys.most_share("max_duplicate_paragraph_chars", 0.2)),
      lines(keys.most_share("max_duplicate_lines", 0.3)),
      line_chars(keys.most_share("max_duplicate_line_chars", 0.2)) {
  std::size_t n = 2;
  for (const double otherwise : {0.20, 0.18, 0.16, 0.15, 0.14, 0.13, 0.12, 0.11, 0.10}) {
    const bool is_top = n <= kLongestTop;
    const std::string rule = (is_top ? "top_" : "duplicate_") + std::to_string(n) + "gram";
    // Overlaps count, so a top n-gram can score over 1.
    const double most =
        is_top ? keys.most("max_" + rule, otherwise) : keys.most_share("max_" + rule, otherwise);
    if (most != Limits::kNoLimit) {
      (is_top ? top : repeated).push_back({n, most, interned("gopher_repetition:" + rule)});
    }
    ++n;
  }
}

const char* RepetitionFilter::judge_lines(std::string_view text, std::size_t chars) {
  const Repeats paragraphs = repeats_between(stripped(text), "\n\n");
  if (ratio(paragraphs.repeated, paragraphs.parts) > rules_->paragraphs) {
    return "gopher_repetition:duplicate_paragraphs";
  }
  if (ratio(paragraphs.chars, chars) > rules_->paragraph_chars) {
    return "gopher_repetition:duplicate_paragraph_chars";
  }
  const Repeats lines = repeats_between(text, "\n");
  if (ratio(lines.repeated, lines.parts) > rules_->lines)
    return "gopher_repetition:duplicate_lines";
  if (ratio(lines.chars, chars) > rules_->line_chars)
    return "gopher_repetition:duplicate_line_chars";
  return nullptr;
}

const char* RepetitionFilter::judge_words(const Words& words, std::size_t chars) {
  const std::size_t top_bound = top_chars_bound(words);
  for (const auto& [n, most, reason] : rules_->top) {
    if (ratio(top_bound, chars) > most && ratio(top_chars(words, n), chars) > most) return reason;
  }
  find_candidates(words);
  for (const auto& [n, most, reason] : rules_->repeated) {
    if (ratio(repeated_chars_bound(words, n), chars) > most &&
        ratio(repeated_chars(words, n), chars) > most) {
      return reason;
    }
  }
  return nullptr;
}

// A separator takes the line feeds that follow it too.
RepetitionFilter::Repeats RepetitionFilter::repeats_between(std::string_view text,
                                                            std::string_view separator) {
  Repeats found;
  seen_.clear(text.size() / 128);
  for (;;) {
    const std::size_t end = text.find(separator);
    const std::string_view part = text.substr(0, end);
    if (++found.parts == 1 && end == std::string_view::npos) return found;
    if (!seen_.insert(hash_bytes(part))) {
      ++found.repeated;
      found.chars += count_chars(part);
    }
    if (end == std::string_view::npos) return found;
    text.remove_prefix(std::min(text.find_first_not_of('\n', end), text.size()));
  }
}

// By its last occurrence, an n-gram's first two words were counted at least as often as it occurs.
// Pairs that share a counter only raise the bound.
std::size_t RepetitionFilter::top_chars_bound(const Words& words) {
  const std::size_t size = words.size();
  const int shift = shift_for(std::min<std::size_t>(size * 2, 1 << 16));
  counts_.assign(std::size_t{1} << (64 - shift), 0);
  std::size_t bound = 0;
  for (std::size_t i = 0; i + 2 <= size; ++i) {
    const std::string_view pair = words.joined(i, 2);
    const std::size_t slot = (head_of(pair.data(), pair.size()) + pair.size()) * kOdd >> shift;
    const std::size_t longest = words.joined(i, std::min(kLongestTop, size - i)).size();
    bound = std::max(bound, ++counts_[slot] * (longest + kLongestTop - 1));
  }
  return bound;
}

// The commonest n-gram's length with spaces, times its count. Of several, the earliest counts.
std::size_t RepetitionFilter::top_chars(const Words& words, std::size_t n) {
  if (words.size() < n) return 0;
  occurrences_.clear(words.size());
  Occurrences top{};
  for (std::size_t i = 0; i + n <= words.size(); ++i) {
    std::uint64_t hash = hash_bytes(words.joined(i, n));
    for (std::size_t k = 0; k + 1 < n; ++k)
      hash = std::rotl((hash + words[i + k].size()) * kOdd, 29);
    Occurrences& found = occurrences_[hash];
    if (found.count++ == 0) found.first = i;
    if (found.count > top.count || (found.count == top.count && found.first < top.first))
      top = found;
  }
  const std::size_t spaces = words.script() == Script::kSpaced ? n - 1 : 0;
  return (count_chars(words.joined(top.first, n)) + spaces) * top.count;
}

// Windows are compared with no spaces, so two that are equal start with the same kProbeBytes, or
// are shorter than that. A word where neither holds starts no repeat, nor what is repeated.
void RepetitionFilter::find_candidates(const Words& words) {
  candidates_.clear();
  if (words.size() < kShortestRepeated) return;
  const std::size_t windows = words.size() - kShortestRepeated + 1;
  const int shift = shift_for(windows * 16);
  sightings_.assign(std::size_t{1} << (64 - shift), 0);
  std::uint8_t* const sightings = sightings_.data();
  slots_.resize(windows);
  std::uint32_t* const slots = slots_.data();
  for (std::size_t i = 0; i < windows; ++i) {
    const char* const probe = words[i].data();
    slots[i] =
        ((load<std::uint64_t>(probe) * kOdd) ^ head_of(probe + 8, kProbeBytes - 8)) * kOdd >> shift;
  }
  for (std::size_t i = 0; i < windows; ++i) sightings[slots[i]] = (sightings[slots[i]] << 1) | 1;
  std::uint32_t* out = candidates_.room_for(windows);
  for (std::size_t i = 0; i < windows; ++i) {
    const bool is_short = words.joined(i, kShortestRepeated).size() < kProbeBytes;
    *out = i;
    out += sightings[slots[i]] > (is_short ? 0 : 1) ? 1 : 0;
  }
  candidates_.set_end(out);
}

// The bytes in windows that start and end as an earlier one does.
std::size_t RepetitionFilter::repeated_chars_bound(const Words& words, std::size_t n) {
  const int shift = shift_for(sightings_.size());
  std::uint8_t* const sightings = sightings_.data();
  const auto stamp = static_cast<std::uint8_t>(2 * n);  // No other pass has left that value.
  const char* const text = words.joined(0, 0).data();
  std::size_t bound = 0;
  std::size_t covered = 0;
  for (const std::size_t i : candidates_) {
    if (i + n > words.size()) break;
    const std::string_view window = words.joined(i, n);
    const std::size_t size = window.size();
    const std::uint64_t tail = head_of(&window[std::max<std::size_t>(size, 8) - 8], size);
    std::uint8_t& sighting =
        sightings[((head_of(window.data(), size) * kOdd) + tail + size) * kOdd >> shift];
    if (std::exchange(sighting, stamp) != stamp) continue;
    const auto start = static_cast<std::size_t>(window.data() - text);
    bound += start + size - std::max(start, covered);
    covered = start + size;
  }
  return bound;
}

// A window that was seen before adds its length, and is stepped over.
std::size_t RepetitionFilter::repeated_chars(const Words& words, std::size_t n) {
  seen_.clear(candidates_.size() * 2);
  std::size_t chars = 0;
  std::size_t next = 0;
  for (const std::size_t i : candidates_) {
    if (i + n > words.size()) break;
    if (i < next || seen_.insert(hash_bytes(words.joined(i, n)))) continue;
    chars += count_chars(words.joined(i, n));
    next = i + n;
  }
  return chars;
}

}  // namespace tokenmill::filters
