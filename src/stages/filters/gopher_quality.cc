#include "stages/filters/gopher_quality.h"

#include <algorithm>
#include <set>
#include <sstream>

#include "stages/filters/byte_vector.h"
#include "tokenmill/error.h"

namespace tokenmill::filters {
namespace {

// "…", and "..." with no overlap.
std::size_t count_ellipses(std::string_view text) {
  const auto starts_one = [](const char* at) {
    const Bytes first = load(at);
    const Bytes second = load(at + 1);
    const Bytes third = load(at + 2);
    return ((first == '.') & (second == '.') & (third == '.')) |
           ((first == 0xE2) & (second == 0x80) & (third == 0xA6));
  };
  std::size_t count = 0;
  for (std::size_t at = 0; (at = find_where(text, at, starts_one) + 3) <= text.size();) ++count;
  return count;
}

}  // namespace

QualityRules::QualityRules(Limits keys)
    : min_words(keys.least("min_words", 50)),
      max_words(keys.most("max_words", 100000)),
      min_mean_word_length(keys.least("min_mean_word_length", 3)),
      max_mean_word_length(keys.most("max_mean_word_length", 10)),
      hashes(keys.most("max_hashes", 0.1)),
      ellipses(keys.most("max_ellipses", 0.1)),
      bullet_lines(keys.most_share("max_bullet_lines", 0.9)),
      ellipsis_lines(keys.most_share("max_ellipsis_lines", 0.3)),
      words_with_letters(keys.least_share("min_words_with_letters", 0.8)),
      min_stop_words(keys.least("min_stop_words", 2)) {
  const std::string english = "the be to of and that have with";
  std::istringstream list(keys.text("stop_words", english));
  has_english_stop_words = list.str() == english;
  std::set<std::string> distinct;
  for (std::string word; list >> word;) distinct.insert(word);
  stop_words.assign(distinct.begin(), distinct.end());
  if (static_cast<double>(stop_words.size()) < min_stop_words) {
    throw UsageError(
        "gopher.stop_words has fewer words than gopher.min_stop_words asks for; list more, with "
        "spaces between them, or lower that");
  }
}

const char* QualityFilter::judge(std::string_view text, const Words& words) {
  const QualityRules& rules = *rules_;
  const Words::Tally& tally = words.tally();
  const std::size_t real_words = words.size() - tally.symbols;
  if (static_cast<double>(real_words) < rules.min_words) return "gopher_quality:too_few_words";
  if (static_cast<double>(real_words) > rules.max_words) return "gopher_quality:too_many_words";
  // Without spaces, the words are estimates: their number means something, their spelling doesn't.
  const bool is_spaced = words.script() == Script::kSpaced;
  if (is_spaced) {
    const std::size_t chars = count_chars(words.joined(0, words.size())) - tally.symbol_chars;
    if (ratio(chars, real_words) < rules.min_mean_word_length) return "gopher_quality:short_words";
    if (ratio(chars, real_words) > rules.max_mean_word_length) return "gopher_quality:long_words";
  }
  if (ratio(count_byte(text, '#'), words.size()) > rules.hashes) return "gopher_quality:hashes";
  if (ratio(count_ellipses(text), words.size()) > rules.ellipses) return "gopher_quality:ellipses";
  if (const char* const reason = judge_lines(text)) return reason;
  if (ratio(words.size() - tally.letterless, words.size() - tally.wide_marks) <
      rules.words_with_letters) {
    return "gopher_quality:words_without_letters";
  }
  return is_spaced && !has_enough_stop_words(words) ? "gopher_quality:stop_words" : nullptr;
}

const char* QualityFilter::judge_lines(std::string_view text) const {
  std::size_t lines = 0;
  std::size_t bullets = 0;
  std::size_t ellipses = 0;
  for (; !text.empty(); ++lines) {
    const std::string_view line = stripped(take_line(text));
    bullets += line.starts_with('-') || line.starts_with("•") ? 1 : 0;
    ellipses += line.ends_with("...") || line.ends_with("…") ? 1 : 0;
  }
  if (ratio(bullets, lines) > rules_->bullet_lines) return "gopher_quality:bullet_lines";
  return ratio(ellipses, lines) > rules_->ellipsis_lines ? "gopher_quality:ellipsis_lines"
                                                         : nullptr;
}

bool QualityFilter::has_enough_stop_words(const Words& words) {
  const std::vector<std::string>& list = rules_->stop_words;
  found_.assign(list.size(), false);
  double missing = rules_->min_stop_words;
  for (std::size_t i = 0; i < words.size() && missing > 0; ++i) {
    const auto place = std::ranges::lower_bound(list, words[i], std::less<>());
    if (place == list.end() || *place != words[i] || found_[place - list.begin()]) continue;
    found_[place - list.begin()] = true;
    --missing;
  }
  return missing <= 0;
}

}  // namespace tokenmill::filters
