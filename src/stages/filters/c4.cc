#include <algorithm>
#include <string>

#include "formats/scan.h"
#include "stages/filters/byte_vector.h"
#include "stages/filters/filter_stage.h"
#include "stages/filters/sentences.h"
#include "stages/filters/steps.h"
#include "stages/text_rewriter.h"

namespace tokenmill::filters {
namespace {

struct C4Rules {
  C4Rules(const Choice& chosen, Limits keys)
      : choice(chosen),
        max_word_length(keys.most("max_word_length", 1000)),
        min_line_words(keys.least("min_line_words", 3)),
        min_sentences(keys.least("min_sentences", 5)),
        citations(keys.flag("citations", true)),
        terminal_punctuation(keys.flag("terminal_punctuation", true)),
        lorem_ipsum(keys.flag("lorem_ipsum", true)),
        javascript(keys.flag("javascript", true)),
        curly_bracket(keys.flag("curly_bracket", true)),
        policy(keys.flag("policy", true)),
        by_sentence(keys.flag("by_sentence", false)) {}

  Choice choice;
  double max_word_length;
  double min_line_words;
  double min_sentences;
  bool citations;
  bool terminal_punctuation;
  bool lorem_ipsum;
  bool javascript;
  bool curly_bracket;
  bool policy;
  bool by_sentence;
};

constexpr std::string_view kPolicyPhrases[] = {"terms of use", "privacy policy", "cookie policy",
                                               "uses cookies", "use of cookies", "use cookies"};

// Each phrase that the rules look for has one of these rare runs of three characters.
bool may_have_phrase(std::string_view line) {
  return find_where(line, 0, [](const char* at) {
           const Bytes first = load(at) | 0x20;
           const Bytes second = load(at + 1) | 0x20;
           const Bytes third = load(at + 2) | 0x20;
           const auto is = [&](std::uint8_t a, std::uint8_t b, std::uint8_t c) {
             return (first == a) & (second == b) & (third == c);
           };
           return is('p', 's', 'u') | is('j', 'a', 'v') | is('a', 'c', 'y') | is('c', 'o', 'o') |
                  is('f', ' ', 'u');
         }) < line.size();
}

// Far enough to find the phrases: the Kelvin sign is the only other character to become one of
// their letters.
void lower(std::string_view line, std::string& out) {
  constexpr std::string_view kKelvin = "\u212A";
  out.clear();
  while (!line.empty()) {
    const bool is_kelvin = line.starts_with(kKelvin);
    out += is_kelvin ? 'k' : lower_case(line.front());
    line.remove_prefix(is_kelvin ? kKelvin.size() : 1);
  }
}

// The size of [12], [], [edit] or [citation needed] at the start of `text`, or 0.
std::size_t citation_size(std::string_view text) {
  for (const std::string_view note : {"[edit]", "[citation needed]"}) {
    if (text.starts_with(note)) return note.size();
  }
  std::size_t end = 1;
  while (end < text.size() && (Traits::table().at(&text[end]) & kDigit) != 0) {
    end += utf8::length(text[end]);
  }
  return end < text.size() && text[end] == ']' ? end + 1 : 0;
}

void append_without_citations(std::string_view line, Buffer<char>& out) {
  for (std::size_t at = line.find('['); at != kNotFound; at = line.find('[')) {
    const std::size_t size = citation_size(line.substr(at));
    out.append(line.substr(0, size == 0 ? at + 1 : at));
    line.remove_prefix(at + std::max<std::size_t>(size, 1));
  }
  out.append(line);
}

bool ends_a_sentence(std::string_view line, Script script) {
  if (line.empty() || line.ends_with("...")) return false;
  if (script == Script::kThaiLike) return true;
  const char32_t last = utf8::decode_before(line.data() + line.size()).code;
  if (std::u32string_view(U".?!\"'").find(last) != kNotFound) return true;
  return script == Script::kHanKana && ((Traits::table()(last) & kTerminator) != 0 ||
                                        std::u32string_view(U"”’」』").find(last) != kNotFound);
}

class C4 {
 public:
  explicit C4(const C4Rules& rules) : rules_(rules) {}

  void run(Batch& batch) {
    rewriter_.run(batch, [&](std::size_t row, Buffer<char>& out) {
      batch.rows[row].dropped = rewrite(batch.text_of(row), out);
      return true;
    });
  }

 private:
  const char* rewrite(std::string_view text, Buffer<char>& out) {
    script_ = rules_.choice.script_for(text);
    reason_ = nullptr;
    const std::size_t start = out.size();
    std::size_t kept = 0;
    const auto take = [&](std::string_view line) {
      const std::size_t before = out.size();
      if (!append_line(stripped(line), out)) {
        out.resize(before);
        return;
      }
      out.push_back(rules_.by_sentence ? ' ' : '\n');
      ++kept;
    };
    if (rules_.by_sentence) {
      for (const std::string_view sentence : sentences_.split(text, script_)) {
        if (reason_ == nullptr) take(sentence);
      }
    } else {
      while (!text.empty() && reason_ == nullptr) take(take_line(text));
    }
    if (reason_ != nullptr) return reason_;

    out.room_for(simd::kPadding);
    const std::string_view lines = as_text(out).substr(start);
    if (!has_enough_sentences(lines, kept)) return "c4:too_few_sentences";
    const std::string_view result = stripped(lines);
    if (result.data() != lines.data()) std::ranges::copy(result, out.data() + start);
    out.resize(start + result.size());
    return nullptr;
  }

  // Returns whether the line stays. Sets `reason_` if it makes the document go.
  bool append_line(std::string_view line, Buffer<char>& out) {
    if (!has_fitting_words(line)) return false;
    const std::size_t start = out.size();
    rules_.citations ? append_without_citations(line, out) : out.append(line);
    out.room_for(simd::kPadding);
    line = as_text(out).substr(start);
    if (rules_.terminal_punctuation && !ends_a_sentence(line, script_)) return false;

    lowered_.clear();
    if (may_have_phrase(line)) lower(line, lowered_);
    const auto has = [this](std::string_view phrase) { return lowered_.find(phrase) != kNotFound; };
    if (rules_.lorem_ipsum && has("lorem ipsum")) {
      reason_ = "c4:lorem_ipsum";
      return false;
    }
    if (rules_.javascript && has("javascript")) return false;
    if (rules_.curly_bracket && line.find('{') != kNotFound) reason_ = "c4:curly_bracket";
    return !rules_.policy || lowered_.empty() || std::ranges::none_of(kPolicyPhrases, has);
  }

  bool has_fitting_words(std::string_view line) {
    const auto is_too_long = [this](std::string_view word) {
      return static_cast<double>(word.size()) > rules_.max_word_length &&
             static_cast<double>(count_chars(word)) > rules_.max_word_length;
    };
    if (script_ != Script::kSpaced) {
      words_.split(line, script_);
      for (std::size_t i = 0; i < words_.size(); ++i) {
        if (is_too_long(words_[i])) return false;
      }
      return static_cast<double>(words_.size() - words_.tally().symbols) >= rules_.min_line_words;
    }
    std::size_t space = 0;  // Once none is found, looking again for each word could take long.
    for (std::string_view rest = line; static_cast<double>(rest.size()) > rules_.max_word_length;) {
      // No word up to the last space within the limit can be over it.
      if (space != kNotFound)
        space = rest.rfind(' ', static_cast<std::size_t>(rules_.max_word_length));
      if (space != kNotFound) rest.remove_prefix(space);
      if (is_too_long(take_chunk(rest))) return false;
    }
    return static_cast<double>(count_chunks(line, rules_.min_line_words)) >= rules_.min_line_words;
  }

  // Each of the `count` lines has at least one, which is mostly enough.
  bool has_enough_sentences(std::string_view lines, std::size_t count) {
    const auto is_enough = [&] { return static_cast<double>(count) >= rules_.min_sentences; };
    while (!is_enough() && !lines.empty() && !rules_.by_sentence) {
      count += sentences_.split(take_line(lines), script_).size() - 1;
    }
    return is_enough();
  }

  C4Rules rules_;
  TextRewriter rewriter_;
  Words words_;
  Sentences sentences_;
  std::string lowered_;
  // Of the document at hand.
  Script script_ = Script::kSpaced;
  const char* reason_ = nullptr;
};

}  // namespace

void add_c4(Curation& curation, const Choice& choice) {
  const C4Rules rules(choice, {curation, "c4", choice.c4});
  if (!choice.c4) return;
  static constexpr std::string_view kWithOwnStops[] = {"am", "as", "bn", "hi", "hy", "ne",
                                                       "or", "pa", "sa", "ti", "ur"};
  for (const std::string& language : languages_kept(curation)) {
    if (!rules.terminal_punctuation || std::ranges::count(kWithOwnStops, language) == 0) continue;
    curation.warn("--filter c4 drops lines that don't end as English ones do, so nearly all in \"" +
                  language + "\"; pass --set c4.terminal_punctuation=false");
    break;
  }
  add_filter<C4>(curation, "c4", rules);
}

}  // namespace tokenmill::filters
