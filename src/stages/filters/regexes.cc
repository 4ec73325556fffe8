#include <string>
#include <vector>

#include "base/names.h"
#include "stages/filters/filter_stage.h"
#include "stages/filters/steps.h"
#include "stages/filters/user_regex.h"

namespace tokenmill::filters {
namespace {

struct RegexRule {
  UserRegex regex;
  bool must_match;
  const char* reason;
};

class Regexes {
 public:
  explicit Regexes(const std::vector<RegexRule>& rules) : rules_(&rules) {}

  void run(Batch& batch) {
    for (std::size_t i = 0; i < batch.rows.size(); ++i) {
      try {
        if (batch.rows[i].dropped == nullptr) batch.rows[i].dropped = judge(batch.text_of(i));
      } catch (const RegexGaveUp& failure) {
        batch.reject_row(i, failure.what());
      }
    }
  }

 private:
  const char* judge(std::string_view text) {
    for (const RegexRule& rule : *rules_) {
      if (search_.finds(rule.regex, text) != rule.must_match) return rule.reason;
    }
    return nullptr;
  }

  const std::vector<RegexRule>* rules_;
  UserRegexSearch search_;
};

}  // namespace

void add_regexes(Curation& curation) {
  std::vector<RegexRule> rules;
  const auto add = [&](const std::string& verb, const std::vector<std::string>& patterns) {
    for (std::size_t i = 0; i < patterns.size(); ++i) {
      rules.push_back({UserRegex("--" + verb + "-regex", patterns[i]), verb == "keep",
                       interned(verb + "_regex:" + std::to_string(i + 1))});
    }
  };
  add("drop", curation.options->drop_regex);
  add("keep", curation.options->keep_regex);
  if (rules.empty()) return;
  curation.libraries.push_back(UserRegex::library());
  add_filter<Regexes>(curation, "regex", std::move(rules));
}

}  // namespace tokenmill::filters
