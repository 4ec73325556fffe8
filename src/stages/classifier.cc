#include <fasttext/fasttext.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <sstream>
#include <utility>

#include "base/names.h"
#include "base/quoting.h"
#include "stages/classifier/condition.h"
#include "stages/classifier/model_file.h"
#include "stages/curation.h"

namespace tokenmill {
namespace {

constexpr std::string_view kLabelPrefix = "__label__";

std::string without_prefix(const std::string& label) {
  return label.substr(label.starts_with(kLabelPrefix) ? kLabelPrefix.size() : 0);
}

std::string joined(const std::vector<std::string>& names, std::string_view separator) {
  std::string text;
  for (const std::string& name : names) text.append(text.empty() ? "" : separator).append(name);
  return text;
}

// Any number of threads may score with it.
class Model {
 public:
  explicit Model(std::string path) : path_(std::move(path)) {
    check_fasttext_model(path_);
    try {
      fasttext_.loadModel(path_);
    } catch (const std::invalid_argument& error) {
      throw file_error(path_, error.what());
    }
    dictionary_ = fasttext_.getDictionary();
    for (std::int32_t i = 0; i < dictionary_->nlabels(); ++i) {
      labels_.push_back(without_prefix(dictionary_->getLabel(i)));
    }
  }

  [[nodiscard]] std::size_t index_of(const std::string& label) const {
    const auto found = std::ranges::find(labels_, without_prefix(label));
    if (found != labels_.end()) return found - labels_.begin();
    std::vector<std::string> sorted = labels_;
    std::ranges::sort(sorted);
    throw UsageError("--classifier: " + printable(path_ + " has no label \"" + label +
                                                  "\"; it has " + joined(sorted, ", ")));
  }

  // Gives each label its score.
  void score(std::string_view text, std::vector<float>& scores) const {
    std::string line(text);
    std::ranges::replace(line, '\n', ' ');
    std::istringstream stream(std::move(line += '\n'));  // The line's end is a word to fastText.
    std::vector<std::int32_t> words;
    std::vector<std::int32_t> labels_in_text;
    dictionary_->getLine(stream, words, labels_in_text);
    fasttext::Predictions predictions;
    try {
      fasttext_.predict(fasttext::Model::kUnlimitedPredictions, words, predictions);
    } catch (const fasttext::DenseMatrix::EncounteredNaNError&) {
      throw not_a_number();
    }
    scores.assign(labels_.size(), 0);  // It leaves out the least likely.
    for (const auto& [logarithm, label] : predictions) {
      if (std::isnan(logarithm)) throw not_a_number();
      scores[label] = std::exp(logarithm);
    }
  }

 private:
  [[nodiscard]] Error not_a_number() const {
    return file_error(path_, "the fastText model gives scores that are not numbers; get it again");
  }

  std::string path_;
  fasttext::FastText fasttext_;
  std::shared_ptr<const fasttext::Dictionary> dictionary_;
  std::vector<std::string> labels_;
};

struct Rule {
  ScoreCondition condition;
  std::shared_ptr<const Model> model;
  std::vector<std::size_t> labels;
  const char* reason = nullptr;
};

class Classify final : public Stage {
 public:
  explicit Classify(std::vector<Rule> rules) : rules_(std::move(rules)) {}

  void run(Batch& batch) override {
    for (std::size_t i = 0; i < batch.rows.size(); ++i) {
      if (batch.rows[i].dropped == nullptr) batch.rows[i].dropped = first_failure(batch.text_of(i));
    }
  }

 private:
  const char* first_failure(std::string_view text) {
    const Model* scored = nullptr;
    for (const Rule& rule : rules_) {
      if (std::exchange(scored, rule.model.get()) != rule.model.get()) scored->score(text, scores_);
      float highest = 0;
      for (const std::size_t label : rule.labels) highest = std::max(highest, scores_[label]);
      if (!rule.condition.holds(highest)) return rule.reason;
    }
    return nullptr;
  }

  std::vector<Rule> rules_;
  std::vector<float> scores_;
};

}  // namespace

void add_classifiers(Curation& curation) {
  std::vector<std::string>& given = curation.options->classifier;
  if (given.empty()) return;
  // All are parsed before any is loaded, which can take a while.
  std::vector<Rule> rules(given.size());
  for (std::size_t i = 0; i < given.size(); ++i) {
    rules[i].condition = ScoreCondition::parse(given[i]);
  }
  std::map<std::string, std::shared_ptr<const Model>> models;
  for (std::size_t i = 0; i < given.size(); ++i) {
    Rule& rule = rules[i];
    if (std::filesystem::is_directory(rule.condition.model)) {
      throw file_error(rule.condition.model, "it is a folder; name the .bin or .ftz file in it");
    }
    const std::string recorded = recorded_file(rule.condition.model);
    std::shared_ptr<const Model>& model = models[recorded];
    if (!model) model = std::make_shared<const Model>(rule.condition.model);
    rule.model = model;
    for (std::string& label : rule.condition.labels) {
      rule.labels.push_back(model->index_of(label));
      label = printable(without_prefix(label));
    }
    rule.reason = interned("classifier:" + joined(rule.condition.labels, ","));
    given[i] = recorded + ':' + rule.condition.test;
  }
  // The library doesn't tell its own version, only that of its files.
  curation.libraries.emplace_back("fastText format 12");
  curation.stages.push_back({"classifier", [rules] { return std::make_unique<Classify>(rules); }});
}

}  // namespace tokenmill
