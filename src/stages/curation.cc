#include "stages/curation.h"

#include <algorithm>

#include "base/checksum.h"
#include "base/file.h"
#include "base/names.h"
#include "base/quoting.h"
#include "stages/words/folding_table.h"

namespace tokenmill {
namespace {

bool has(const std::vector<std::string>& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

void plan_dedup(Curation& curation) {
  const std::vector<std::string> kinds =
      chosen_names("--dedup", curation.options->dedup, {"exact", "paragraphs", "minhash"});
  DedupPlan& plan = curation.dedup;
  plan.exact = has(kinds, "exact");
  plan.paragraphs = has(kinds, "paragraphs");
  plan.minhash = has(kinds, "minhash");
  if (plan.minhash) curation.libraries.push_back(folding_library());
  plan.stages_before = curation.stages.size();
  Settings::Group minhash = curation.settings.of("minhash", plan.minhash);
  plan.words = minhash.count("words", plan.words, 1, 64);
  plan.bands = minhash.count("bands", plan.bands, 1, 512);
  plan.rows = minhash.count("rows", plan.rows, 1, 64);
  plan.paragraph_min_chars = curation.settings.of("paragraphs", plan.paragraphs)
                                 .count("min_chars", plan.paragraph_min_chars, 1);
}

}  // namespace

void add_curation(Curation& curation, const std::vector<StageSpec>& user_stages) {
  curation.stages.push_back({"drop_empty", drop_empty_stage});
  add_field_filters(curation);
  add_repairs(curation);
  add_language(curation);
  add_text_filters(curation);
  add_classifiers(curation);
  curation.stages.insert(curation.stages.end(), user_stages.begin(), user_stages.end());
  add_decontamination(curation);
  // Punctuation finds addresses, and case tells them from look-alikes.
  const std::vector<std::string> reshaping = comma_parts(curation.options->normalize);
  const bool masks_early = has(reshaping, "punct") || has(reshaping, "lower");
  if (masks_early) add_pii(curation);
  add_reshaping(curation);
  plan_dedup(curation);
  if (!masks_early) add_pii(curation);

  std::ranges::sort(curation.libraries);  // Several steps may name one.
  // NOLINTNEXTLINE(modernize-use-ranges): clang 14, which builds the fuzzers, has no subrange.
  curation.libraries.erase(std::unique(curation.libraries.begin(), curation.libraries.end()),
                           curation.libraries.end());
  curation.settings.refuse_unknown();
  for (const std::string& key : curation.settings.idle_keys()) {
    curation.warn("--set " + key + " has no effect, since this run doesn't have that step");
  }
  curation.options->set = curation.settings.in_effect();
}

std::string recorded_file(const std::string& path) {
  const MappedFile file(path);
  return printable(std::filesystem::path(path).filename().native()) +
         " xxh3:" + Checksum::of(file.bytes());
}

}  // namespace tokenmill
