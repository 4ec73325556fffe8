#pragma once

#include <functional>
#include <string>
#include <vector>

#include "formats/source.h"
#include "stages/dedup_plan.h"
#include "stages/settings.h"
#include "stages/stage.h"
#include "tokenmill/prepare.h"

namespace tokenmill {

// A run's stages while they are put together, before any input is opened.
struct Curation {
  // A step replaces each path in them by recorded_file(), since they go in the manifest.
  PrepareOptions* options;
  // A step adds the fields that it needs to `other_fields`.
  ReadOptions* reading;
  std::function<void(const std::string&)> warn;
  Settings settings{options->set};
  std::vector<StageSpec> stages{};
  std::vector<std::string> libraries{};  // "NAME VERSION" of those that shape the output.
  DedupPlan dedup{};
};

// Adds every step that the options ask for, in their order. Throws UsageError, or Error for a file
// that can't be used.
void add_curation(Curation& curation, const std::vector<StageSpec>& user_stages);

// A local file's name and the checksum of its content.
std::string recorded_file(const std::string& path);

// The steps. A reason to drop is STEP or STEP:RULE.
void add_field_filters(Curation& curation);  // --where, --block-urls
void add_repairs(Curation& curation);        // --normalize nfc,nfkc,control
void add_language(Curation& curation);
void add_text_filters(Curation& curation);  // --filter, lengths, regexes, --block-words
void add_classifiers(Curation& curation);
void add_decontamination(Curation& curation);
void add_reshaping(Curation& curation);  // --normalize lower,punct,space
void add_pii(Curation& curation);

}  // namespace tokenmill
