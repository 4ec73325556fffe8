#include <algorithm>
#include <string>

#include "stages/filters/filter_stage.h"
#include "stages/filters/hash_table.h"
#include "stages/filters/steps.h"
#include "stages/filters/words.h"
#include "tokenizer/hash_bytes.h"

namespace tokenmill::filters {
namespace {

struct FineWebRules {
  FineWebRules(const Choice& chosen, Limits keys)
      : choice(chosen),
        punctuated_lines(keys.least_share("min_punctuated_lines", 0.12)),
        keep_unpunctuated(keys.flag("keep_unpunctuated", false)),
        terminators(keys.text("terminators")),
        short_lines(keys.most_share("max_short_lines", 0.67)),
        short_line_length(keys.least("short_line_length", 30)),
        duplicate_line_chars(keys.most_share("max_duplicate_line_chars", 0.01)),
        newlines(keys.most("max_newlines", 0.3)) {}

  Choice choice;
  double punctuated_lines;
  bool keep_unpunctuated;
  std::string terminators;  // Empty for those of all scripts.
  double short_lines;
  double short_line_length;
  double duplicate_line_chars;
  double newlines;
};

class FineWeb {
 public:
  explicit FineWeb(const FineWebRules& rules) : rules_(&rules) {}

  const char* judge(std::string_view text) {
    const FineWebRules& rules = *rules_;
    const Script script = rules.choice.script_for(text);
    const Lines lines = count_lines(text, script);
    if (lines.count == 0) return "fineweb:empty";
    const bool needs_no_punctuation =
        script == Script::kThaiLike || (rules.keep_unpunctuated && lines.punctuated == 0);
    if (!needs_no_punctuation && ratio(lines.punctuated, lines.count) < rules.punctuated_lines) {
      return "fineweb:unpunctuated_lines";
    }
    if (ratio(lines.short_ones, lines.count) > rules.short_lines) return "fineweb:short_lines";
    if (lines.repeated_chars > 0 &&
        ratio(lines.repeated_chars, count_chars(text) - lines.feeds) > rules.duplicate_line_chars) {
      return "fineweb:duplicate_line_chars";
    }
    // There are at least as many words as chunks, and mostly the first few chunks are enough.
    const double enough = (static_cast<double>(lines.feeds) / rules.newlines) + 1;
    if (ratio(lines.feeds, count_chunks(text, enough)) <= rules.newlines) return nullptr;
    words_.split(text, script);
    return ratio(lines.feeds, words_.size()) > rules.newlines ? "fineweb:newlines" : nullptr;
  }

 private:
  struct Lines {
    std::size_t feeds = 0;
    std::size_t count = 0;  // This and the rest leave out blank lines.
    std::size_t punctuated = 0;
    std::size_t short_ones = 0;
    std::size_t repeated_chars = 0;
  };

  Lines count_lines(std::string_view text, Script script) {
    Lines lines;
    seen_.clear(text.size() / 128);
    for (;; ++lines.feeds) {
      const std::string_view line = text.substr(0, text.find('\n'));
      if (!stripped(line).empty()) {
        ++lines.count;
        lines.punctuated += is_punctuated(line) ? 1 : 0;
        lines.short_ones += is_short(line, script) ? 1 : 0;
        if (!seen_.insert(hash_bytes(line))) lines.repeated_chars += count_chars(line);
      }
      if (line.size() == text.size()) return lines;
      text.remove_prefix(line.size() + 1);
    }
  }

  [[nodiscard]] bool is_punctuated(std::string_view line) const {
    const auto [code, length] = utf8::decode_before(line.data() + line.size());
    if (rules_->terminators.empty()) return (Traits::table()(code) & kTerminator) != 0;
    return rules_->terminators.find(line.substr(line.size() - length)) != std::string::npos;
  }

  // A Han character or kana says about as much as three letters, and takes three bytes.
  [[nodiscard]] bool is_short(std::string_view line, Script script) const {
    const auto bytes = static_cast<double>(line.size());
    const double most = rules_->short_line_length;
    if (bytes <= most) return true;
    return script != Script::kHanKana && bytes <= 4 * most &&
           static_cast<double>(count_chars(line)) <= most;
  }

  const FineWebRules* rules_;
  HashSet seen_;
  Words words_;
};

}  // namespace

void add_fineweb(Curation& curation, const Choice& choice) {
  FineWebRules rules(choice, {curation, "fineweb", choice.fineweb});
  if (choice.fineweb) add_filter<FineWeb>(curation, "fineweb", std::move(rules));
}

}  // namespace tokenmill::filters
