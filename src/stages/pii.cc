#include "stages/pii.h"

#include "stages/curation.h"
#include "stages/pii/finders.h"
#include "stages/text_rewriter.h"

namespace tokenmill {
namespace {

struct Kinds {
  bool emails = true;
  bool ips = true;
};

bool append_masked(std::string_view text, Kinds kinds, Buffer<char>& out) {
  std::size_t copied = 0;
  const auto replace = [&](const pii::Match& match) {
    out.append(text.substr(copied, match.begin - copied));
    out.append(match.replacement);
    copied = match.end;
  };
  for (;;) {
    const auto email = kinds.emails ? pii::find_email(text, copied) : std::nullopt;
    const std::string_view before = text.substr(0, email ? email->begin : text.size());
    while (const auto ip = kinds.ips ? pii::find_public_ip(before, copied) : std::nullopt) {
      replace(*ip);
    }
    if (!email) break;
    replace(*email);
  }
  out.append(text.substr(copied));
  return copied > 0;
}

class MaskPii final : public Stage {
 public:
  explicit MaskPii(Kinds kinds) : kinds_(kinds) {}

  void run(Batch& batch) override {
    rewriter_.run(batch, [&](std::size_t row, Buffer<char>& out) {
      append_masked(batch.text_of(row), kinds_, out);
      return true;
    });
  }

 private:
  Kinds kinds_;
  TextRewriter rewriter_;
};

}  // namespace

bool append_masked(std::string_view text, Buffer<char>& out) {
  return append_masked(text, {}, out);
}

void add_pii(Curation& curation) {
  Settings::Group settings = curation.settings.of("pii", curation.options->pii);
  const Kinds kinds{.emails = settings.flag("emails", true), .ips = settings.flag("ips", true)};
  if (!curation.options->pii) return;
  curation.stages.push_back({"pii", [kinds] { return std::make_unique<MaskPii>(kinds); }});
}

}  // namespace tokenmill
