#include "stages/filters/gopher_quality.h"
#include "stages/filters/gopher_repetition.h"
#include "stages/filters/steps.h"

namespace tokenmill::filters {
namespace {

struct GopherRules {
  Choice choice;
  RepetitionRules repetition;
  QualityRules quality;
};

// The two are one stage, so that the words are split once.
class Gopher {
 public:
  explicit Gopher(const GopherRules& rules)
      : choice_(rules.choice), repetition_(rules.repetition), quality_(rules.quality) {}

  const char* judge(std::string_view text) {
    const bool repetition = choice_.gopher_repetition;
    const std::size_t chars = repetition ? count_chars(text) : 0;
    const char* reason = repetition ? repetition_.judge_lines(text, chars) : nullptr;
    if (reason != nullptr) return reason;
    words_.split(text, choice_.script_for(text));
    if (repetition) reason = repetition_.judge_words(words_, chars);
    if (reason != nullptr || !choice_.gopher_quality) return reason;
    return quality_.judge(text, words_);
  }

 private:
  Choice choice_;
  Words words_;
  RepetitionFilter repetition_;
  QualityFilter quality_;
};

}  // namespace

void add_gopher(Curation& curation, const Choice& choice) {
  GopherRules rules{choice, RepetitionRules({curation, "gopher", choice.gopher_repetition}),
                    QualityRules({curation, "gopher", choice.gopher_quality})};
  if (!choice.gopher_repetition && !choice.gopher_quality) return;
  if (rules.quality.min_stop_words > 0 && rules.quality.has_english_stop_words) {
    for (const std::string& language : languages_kept(curation)) {
      if (language == "en" || (choice.adapts_to_script && is_unspaced(language))) continue;
      curation.warn("--filter gopher drops text without English stop words, so nearly all in \"" +
                    language +
                    "\"; add that language's with --set 'gopher.stop_words=the and WORD...', or "
                    "pass --set gopher.min_stop_words=off");
      break;
    }
  }
  add_filter<Gopher>(curation, "gopher", std::move(rules));
}

}  // namespace tokenmill::filters
