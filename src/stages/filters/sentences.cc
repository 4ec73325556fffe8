#include "stages/filters/sentences.h"

namespace tokenmill::filters {
namespace {

bool is_punctuation(std::string_view word, const Traits& traits) {
  for (; !word.empty(); word.remove_prefix(utf8::length(word[0]))) {
    if ((traits.at(word.data()) & kPunctuation) == 0) return false;
  }
  return true;
}

}  // namespace

const std::vector<std::string_view>& Sentences::split(std::string_view text, Script script) {
  const Traits& traits = Traits::table();
  words_.split(text, script);
  parts_.clear();
  std::size_t start = 0;
  std::size_t end = 0;  // Of the last word.
  bool has_ended = false;
  const auto cut = [&] {
    parts_.push_back(text.substr(start, end - start));
    start = end;
    has_ended = false;
  };
  for (std::size_t i = 0; i < words_.size(); ++i) {
    const std::string_view word = words_[i];
    std::size_t at = end;
    while ((traits.at(&text[at]) & kSpace) != 0) at += utf8::length(text[at]);
    const std::string_view gap = text.substr(end, at - end);
    // To spaCy, any gap but one plain space is a word.
    const bool has_wide_gap = !gap.empty() && gap != " ";
    const bool gap_ends_it = script == Script::kThaiLike && i > 0 && !gap.empty();
    if (gap_ends_it || (has_ended && (has_wide_gap || !is_punctuation(word, traits)))) cut();
    has_ended |=
        word.size() == utf8::length(word[0]) && (traits.at(word.data()) & kTerminator) != 0;
    end = at + word.size();
  }
  parts_.push_back(text.substr(start));
  return parts_;
}

}  // namespace tokenmill::filters
