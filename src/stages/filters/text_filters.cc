#include <algorithm>

#include "base/names.h"
#include "base/quoting.h"
#include "formats/scan.h"
#include "stages/filters/filter_stage.h"
#include "stages/filters/steps.h"
#include "stages/words/folding_table.h"

namespace tokenmill {
namespace filters {
namespace {

struct Length {
  std::uint64_t least;
  std::uint64_t most;

  [[nodiscard]] const char* judge(std::string_view text) const {
    const std::size_t chars = count_chars(text);
    if (chars < least) return "length:short";
    return chars > most ? "length:long" : nullptr;
  }
};

void add_length(Curation& curation) {
  const PrepareOptions& options = *curation.options;
  if (!options.min_chars && !options.max_chars) return;
  const Length bounds{options.min_chars.value_or(0), options.max_chars.value_or(UINT64_MAX)};
  if (bounds.least > bounds.most) throw UsageError("--min-chars is over --max-chars; swap them");
  add_filter<Length>(curation, "length", bounds);
}

void add_quality_filters(Curation& curation) {
  const std::vector<std::string> names =
      chosen_names("--filter", curation.options->filter,
                   {"gopher", "gopher_repetition", "gopher_quality", "c4", "fineweb"});
  const auto has = [&](std::string_view name) { return std::ranges::count(names, name) > 0; };
  const Choice choice{
      .gopher_repetition = has("gopher") || has("gopher_repetition"),
      .gopher_quality = has("gopher") || has("gopher_quality"),
      .c4 = has("c4"),
      .fineweb = has("fineweb"),
      .adapts_to_script =
          curation.settings.of("filter", !names.empty()).flag("unspaced_scripts", true)};
  add_gopher(curation, choice);
  add_c4(curation, choice);
  add_fineweb(curation, choice);
}

}  // namespace

std::vector<std::string> languages_kept(const Curation& curation) {
  std::vector<std::string> codes = comma_parts(lower_case(curation.options->language));
  for (std::string& code : codes) code = printable(code.substr(0, code.find('-')));
  return codes;
}

bool is_unspaced(std::string_view language) {
  static constexpr std::string_view kCodes[] = {"bo", "dz", "ja", "km", "lo", "my", "th", "zh"};
  return std::ranges::count(kCodes, language) > 0;
}

}  // namespace filters

// The user's own rules come first, and so see the text before C4 takes lines out of it.
void add_text_filters(Curation& curation) {
  filters::add_length(curation);
  filters::add_regexes(curation);
  filters::add_block_words(curation);
  filters::add_quality_filters(curation);
  if (!curation.options->filter.empty() || !curation.options->block_words.empty()) {
    curation.libraries.push_back(folding_library());
  }
}

}  // namespace tokenmill
