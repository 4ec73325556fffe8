#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "stages/curation.h"
#include "stages/filters/text_scan.h"

// Each adds its stage if the options ask for it. docs/filters.md has the rules.

namespace tokenmill::filters {

// What --filter asks for.
struct Choice {
  bool gopher_repetition = false;
  bool gopher_quality = false;
  bool c4 = false;
  bool fineweb = false;
  bool adapts_to_script = true;

  [[nodiscard]] Script script_for(std::string_view text) const {
    return adapts_to_script ? script_of(text) : Script::kSpaced;
  }
};

void add_gopher(Curation& curation, const Choice& choice);
void add_c4(Curation& curation, const Choice& choice);
void add_fineweb(Curation& curation, const Choice& choice);
void add_regexes(Curation& curation);
void add_block_words(Curation& curation);

// The codes in --language, in lower case and without a region or script: "zh" for "zh-Hant".
std::vector<std::string> languages_kept(const Curation& curation);
bool is_unspaced(std::string_view language);

}  // namespace tokenmill::filters
