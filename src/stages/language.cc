#include "stages/language.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdio>  // CLD2's header needs it.
#include <map>
#include <set>
#include <sstream>

// clang-format off
#include <cld2/public/compact_lang_det.h>
#include <cld2/public/encodings.h>
#include <cld2/internal/cld2tablesummary.h>
// clang-format on

#include "base/names.h"
#include "base/quoting.h"
#include "base/utf8.h"
#include "stages/curation.h"

namespace CLD2 {
// libcld2_full has only tables, which replace libcld2's smaller ones. Using one of them here is
// also what keeps the linker from leaving that library out.
extern const CLD2TableSummary kQuad_obj;
}  // namespace CLD2

namespace tokenmill {
namespace {

constexpr std::string_view kUnknown = "unknown";
// CLD2 multiplies its counts of bytes by 100 in an int, which overflows at 21 MB.
constexpr std::size_t kMostBytes = std::size_t{8} << 20;

// CLD2 has some withdrawn codes, and some for what is no language.
std::string_view code_of(CLD2::Language language) {
  const std::string_view code = CLD2::LanguageCode(language);
  if (code == "iw") return "he";
  if (code == "jw") return "jv";
  if (code == "un" || code.starts_with("xx") || code.starts_with("zz")) return kUnknown;
  return code.substr(0, code.find('-'));
}

std::string lowered(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::tolower(c); });
  return text;
}

// The languages that CLD2 can find, which are fewer than it has names for: code to name.
std::map<std::string, std::string> detectable() {
  std::vector<CLD2::Language> all{CLD2::CHINESE, CLD2::JAPANESE, CLD2::KOREAN};
  std::istringstream with_scripts(CLD2::kQuad_obj.kRecognizedLangScripts);
  for (std::string item; with_scripts >> item;) {
    all.push_back(CLD2::GetLanguageFromName(item.substr(0, item.find('-')).c_str()));
  }
  for (int i = 0; i < CLD2::NUM_ULSCRIPTS; ++i) {
    const auto script = static_cast<CLD2::ULScript>(i);
    if (CLD2::ULScriptRecognitionType(script) == CLD2::RTypeOne) {
      all.push_back(CLD2::DefaultLanguage(script));
    }
  }
  std::map<std::string, std::string> names{{std::string(kUnknown), std::string(kUnknown)}};
  for (const CLD2::Language language : all) {
    names.emplace(code_of(language), lowered(CLD2::LanguageName(language)));
  }
  return names;
}

// Codes are too short to go by spelling. This goes by names, regions, countries and older codes.
std::string likely_code(const std::string& given, const std::map<std::string, std::string>& known) {
  static const std::map<std::string, std::string> mistaken{
      {"cn", "zh"}, {"cz", "cs"}, {"dk", "da"},  {"fil", "tl"}, {"gr", "el"},
      {"iw", "he"}, {"jp", "ja"}, {"jpn", "ja"}, {"jw", "jv"},  {"kr", "ko"},
      {"nb", "no"}, {"se", "sv"}, {"ua", "uk"},  {"vn", "vi"}};
  std::string stem = lowered(given.substr(0, given.find_first_of("-_")));
  if (known.contains(stem)) return stem;
  if (mistaken.contains(stem)) return mistaken.at(stem);
  if (stem.size() < 3) return {};
  for (const auto& [code, name] : known) {
    if (name == stem) return code;
  }
  for (const auto& [code, name] : known) {
    if (name.starts_with(stem)) return code;
  }
  stem.resize(2);
  return known.contains(stem) ? stem : "";
}

void refuse_unknown(const std::vector<std::string>& codes) {
  const std::map<std::string, std::string> known = detectable();
  for (const std::string& given : codes) {
    if (known.contains(given)) continue;
    std::string message = "--language has no code \"" + printable(given) + "\"; ";
    if (const std::string code = likely_code(given, known); !code.empty()) {
      message.append("did you mean \"").append(code).append("\" (").append(known.at(code));
      throw UsageError(message + ")?");
    }
    message += "for other languages than these, use --classifier:";
    for (const auto& [code, name] : known) message.append(" ").append(code);
    throw UsageError(message);
  }
}

struct Rule {
  double min_share = 0.5;
  bool best_effort = false;
  std::size_t sample_bytes = 4096;  // 0 for the whole text.
};

// Eight pieces, spread evenly from the start to the end, or all of a text that is no longer.
std::string sample_of(std::string_view text, std::size_t bytes) {
  if (text.size() <= bytes) return std::string(text);
  constexpr std::size_t kPieces = 8;
  const auto boundary = [text](std::size_t at) {
    while (at < text.size() && utf8::is_continuation(text[at])) ++at;
    return at;
  };
  const std::size_t length = bytes / kPieces;
  std::string sample;
  for (std::size_t i = 0; i < kPieces; ++i) {
    const std::size_t at = (text.size() - length) * i / (kPieces - 1);
    sample.append(text, boundary(at), boundary(at + length) - boundary(at)).push_back(' ');
  }
  return sample;
}

// A text's three largest languages.
class Mixture {
 public:
  Mixture(std::string_view text, const Rule& rule) : rule_(rule) {
    if (rule.sample_bytes != 0 && text.size() > rule.sample_bytes) {
      detect(sample_of(text, std::min(rule.sample_bytes, kMostBytes)));
      if (language() != kUnknown) return;
    }
    detect(sample_of(text, kMostBytes));
  }

  template <typename Chosen>
  [[nodiscard]] bool is_mostly(const Chosen& chosen) const {
    int percent = 0;
    for (std::size_t i = 0; i < codes_.size(); ++i) {
      if (codes_[i] != kUnknown && chosen(codes_[i])) percent += percents_[i];
    }
    return percent > 0 && percent / 100.0 >= rule_.min_share;
  }

  [[nodiscard]] std::string_view language() const {
    for (const std::string_view code : codes_) {
      if (is_mostly([code](std::string_view other) { return other == code; })) return code;
    }
    return kUnknown;
  }

 private:
  void detect(std::string text) {
    const auto size = static_cast<int>(text.size());
    text.append(4, '\0');  // CLD2 looks at a character past the end.
    const CLD2::CLDHints no_hints{nullptr, nullptr, CLD2::UNKNOWN_ENCODING, CLD2::UNKNOWN_LANGUAGE};
    std::array<CLD2::Language, 3> languages{};
    std::array<double, 3> scores{};
    int letter_bytes = 0;
    bool reliable = false;
    // Its own verdict is not used: that takes English for boilerplate if a sixth of the text is in
    // another language. What it is unsure of, it has already left out of the three.
    CLD2::ExtDetectLanguageSummary(
        text.data(), size, true, &no_hints, rule_.best_effort ? CLD2::kCLDFlagBestEffort : 0,
        languages.data(), percents_.data(), scores.data(), nullptr, &letter_bytes, &reliable);
    std::ranges::transform(languages, codes_.begin(), code_of);
  }

  Rule rule_;
  std::array<std::string_view, 3> codes_;
  std::array<int, 3> percents_{};
};

class LanguageFilter final : public Stage {
 public:
  LanguageFilter(const std::vector<std::string>& codes, const Rule& rule)
      : wanted_(codes.begin(), codes.end()), rule_(rule) {}

  void run(Batch& batch) override {
    const auto is_wanted = [this](std::string_view code) { return wanted_.contains(code); };
    for (std::size_t i = 0; i < batch.rows.size(); ++i) {
      if (batch.rows[i].dropped != nullptr) continue;
      const Mixture mixture(batch.text_of(i), rule_);
      const std::string_view found = mixture.language();
      if (is_wanted(found) || mixture.is_mostly(is_wanted)) continue;
      const char*& reason = reasons_[found];
      if (reason == nullptr) reason = interned("language:" + std::string(found));
      batch.rows[i].dropped = reason;
    }
  }

 private:
  std::set<std::string, std::less<>> wanted_;
  Rule rule_;
  std::map<std::string_view, const char*> reasons_;
};

}  // namespace

std::string_view language_of(std::string_view valid_utf8) {
  return Mixture(valid_utf8, {}).language();
}

void add_language(Curation& curation) {
  const std::vector<std::string> codes = comma_parts(curation.options->language);
  Settings::Group settings = curation.settings.of("language", !codes.empty());
  Rule rule;
  rule.min_share = settings.share("min_share", rule.min_share);
  rule.best_effort = settings.flag("best_effort", rule.best_effort);
  rule.sample_bytes = settings.count("sample_bytes", rule.sample_bytes);
  if (codes.empty()) return;
  refuse_unknown(codes);
  // Asked for once, since CLD2 writes it to a static buffer.
  static const std::string version = CLD2::DetectLanguageVersion();
  curation.libraries.push_back("CLD2 " + version);
  curation.stages.push_back(
      {"language", [codes, rule] { return std::make_unique<LanguageFilter>(codes, rule); }});
}

}  // namespace tokenmill
