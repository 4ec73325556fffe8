#include <algorithm>
#include <filesystem>
#include <memory>
#include <utility>

#include "base/names.h"
#include "base/quoting.h"
#include "formats/inputs.h"
#include "formats/shards/json_text.h"
#include "formats/stored_names.h"
#include "stages/curation.h"
#include "stages/decontaminate/evaluation_file.h"
#include "stages/decontaminate/ngram_index.h"

namespace tokenmill {
namespace {

struct Evaluations {
  explicit Evaluations(const NgramRules& rules) : index(rules) {}

  NgramIndex index;
  std::vector<const char*> reasons;  // By file.
};

class DecontaminateStage final : public Stage {
 public:
  explicit DecontaminateStage(std::shared_ptr<const Evaluations> evaluations)
      : evaluations_(std::move(evaluations)) {}

  void run(Batch& batch) override {
    for (std::size_t row = 0; row < batch.rows.size(); ++row) {
      if (batch.rows[row].dropped != nullptr) continue;
      if (const auto file = evaluations_->index.find(batch.text_of(row), hasher_)) {
        batch.rows[row].dropped = evaluations_->reasons[*file];
      }
    }
  }

 private:
  std::shared_ptr<const Evaluations> evaluations_;
  WordHasher hasher_;
};

NgramRules rules_in(Settings::Group& settings) {
  NgramRules rules;
  rules.words = settings.count("words", rules.words, 1, 64);
  rules.min_words =
      settings.count("min_words", std::min(rules.min_words, rules.words), 1, rules.words);
  rules.min_distinct = settings.count(
      "min_distinct", std::min(rules.min_distinct, (rules.min_words + 1) / 2), 0, rules.words);
  return rules;
}

// Plus signs separate them, since a comma ends a setting.
std::vector<std::string> fields_in(Settings::Group& settings) {
  std::string list = settings.text("fields", "");
  std::ranges::replace(list, '+', ',');
  return comma_parts(list);
}

std::vector<Location> find_files(const Curation& curation) {
  const std::vector<std::string>& arguments = curation.options->decontaminate;
  for (const std::string& argument : arguments) {
    if (argument == "-" || argument.find("://") != std::string::npos) {
      throw UsageError(
          "--decontaminate takes local files, folders and globs, not URLs or standard input; "
          "download the evaluation set first");
    }
  }
  FoundInputs found = find_inputs(arguments, {}, nullptr, [] {});
  if (!found.passed_over.empty()) curation.warn("--decontaminate: " + found.warnings.front());
  return std::move(found.files);
}

std::string found_fields(const std::set<std::string>& paths) {
  constexpr std::size_t kMost = 20;
  std::string list;
  std::size_t count = 0;
  for (const std::string& path : paths) {
    if (++count > kMost) break;
    list.append(count == 1 ? "" : ", ").append(printable(path.substr(0, 60)));
  }
  return " (found: " + list + ')';
}

void add_file(const Location& file, std::size_t number, const NgramRules& rules,
              EvaluationReader& reader, NgramIndex& index) {
  std::size_t items = 0;
  std::size_t missed = 0;
  bool has_strings = false;
  bool can_match = false;
  reader.read(file, [&](const EvaluationItem& item) {
    const bool added = index.add_item(item.strings, number);
    can_match = can_match || added;
    if (item.is_header) return;
    has_strings = has_strings || !item.strings.empty();
    ++items;
    if (!added) ++missed;
  });
  if (items == 0)
    throw file_error(file.path, "it holds no record; fetch it again, or leave it out");
  if (!has_strings && !reader.fields.empty()) {
    throw file_error(file.path, "no record has a string in any of decontaminate.fields" +
                                    found_fields(reader.seen_paths) + "; add this file's fields");
  }
  if (missed == 0) return;
  const Error gap = file_error(
      file.path, std::to_string(missed) + " of its " + std::to_string(items) +
                     " items can't be matched, having under " + std::to_string(rules.min_words) +
                     " words, or under " + std::to_string(rules.min_distinct) +
                     " different ones besides numbers and single letters; to match more, lower "
                     "decontaminate.min_words or decontaminate.min_distinct with --set");
  if (!can_match) throw Error(gap);
  reader.warn(gap.what());
}

void refuse_unseen_fields(const EvaluationReader& reader) {
  for (const std::string& field : reader.fields) {
    const auto is_in_it = [&field](const std::string& path) { return starts_path(field, path); };
    if (std::ranges::any_of(reader.seen_paths, is_in_it)) continue;
    throw Error("no file has a string in the field \"" + printable(field) + '"' +
                found_fields(reader.seen_paths) + "; check decontaminate.fields");
  }
}

std::shared_ptr<const Evaluations> read_evaluations(Curation& curation, const NgramRules& rules,
                                                    std::vector<std::string> fields) {
  const std::vector<Location> files = find_files(curation);
  const std::vector<std::string> names = stored_names(files);
  auto evaluations = std::make_shared<Evaluations>(rules);
  EvaluationReader reader{
      .host = curation.reading->host, .fields = std::move(fields), .warn = curation.warn};
  std::vector<std::string> recorded;
  for (std::size_t i = 0; i < files.size(); ++i) {
    add_file(files[i], i, rules, reader, evaluations->index);
    evaluations->reasons.push_back(interned("decontaminate:" + names[i]));
    // The folders are in the reasons, and so shape the output too.
    const std::string folders = names[i].substr(0, names[i].rfind('/') + 1);
    recorded.push_back(folders + recorded_file(files[i].path));
  }
  refuse_unseen_fields(reader);
  evaluations->index.finish();
  curation.options->decontaminate = std::move(recorded);
  return evaluations;
}

}  // namespace

void add_decontamination(Curation& curation) {
  const bool runs = !curation.options->decontaminate.empty();
  Settings::Group settings = curation.settings.of("decontaminate", runs);
  const NgramRules rules = rules_in(settings);
  std::vector<std::string> fields = fields_in(settings);
  if (!runs) return;

  std::shared_ptr<const Evaluations> evaluations;
  try {
    evaluations = read_evaluations(curation, rules, std::move(fields));
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    // The readers' messages don't say which kind of file it is.
    std::string message = error.what();
    if (message.find("--input-format") != std::string::npos ||
        message.find("--encoding") != std::string::npos) {
      message += ". That flag is only for the inputs, so convert this file, as to JSONL in UTF-8";
    }
    throw Error("--decontaminate: " + message);
  }
  curation.libraries.push_back(folding_library());
  curation.stages.push_back({"decontaminate", [evaluations] {
                               return std::make_unique<DecontaminateStage>(evaluations);
                             }});
}

}  // namespace tokenmill
