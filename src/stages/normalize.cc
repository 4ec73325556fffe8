#include <algorithm>
#include <utility>

#include "base/names.h"
#include "stages/curation.h"
#include "stages/normalize/composer.h"
#include "stages/normalize/reshaper.h"
#include "stages/text_rewriter.h"
#include "stages/words/folding_table.h"

namespace tokenmill {
namespace {

// Line breaks become LF, since removing them would join words. Other controls but tab go.
void append_without_controls(std::string_view text, Buffer<char>& out) {
  char* to = out.room_for(text.size());
  for (std::size_t at = 0; at < text.size(); ++at) {
    unsigned code = static_cast<std::uint8_t>(text[at]);
    const bool is_c1 = code == 0xC2 && static_cast<std::uint8_t>(text[at + 1]) < 0xA0;
    if ((code >= ' ' && code != 0x7F && !is_c1) || code == '\t') [[likely]] {
      *to++ = text[at];
      continue;
    }
    if (is_c1) code = static_cast<std::uint8_t>(text[++at]);
    const bool breaks = (code >= '\n' && code <= '\r') || code == 0x85;
    if (breaks && !text.substr(at).starts_with("\r\n")) *to++ = '\n';
  }
  out.set_end(to);
}

using Rewrite = std::function<void(std::string_view, Buffer<char>&)>;

class Normalize final : public Stage {
 public:
  explicit Normalize(std::vector<Rewrite> passes) : passes_(std::move(passes)) {}

  void run(Batch& batch) override {
    for (const Rewrite& pass : passes_) {
      rewriter_.run(batch, [&](std::size_t row, Buffer<char>& out) {
        pass(batch.text_of(row), out);
        return true;
      });
    }
    drop_blank_->run(batch);
  }

 private:
  std::vector<Rewrite> passes_;
  TextRewriter rewriter_;
  std::unique_ptr<Stage> drop_blank_ = drop_empty_stage();
};

bool asks_for(const Curation& curation, std::string_view name) {
  const std::vector<std::string> names =
      chosen_names("--normalize", curation.options->normalize,
                   {"nfc", "nfkc", "control", "lower", "punct", "space"});
  return std::ranges::find(names, name) != names.end();
}

void add_passes(Curation& curation, std::string_view name, const std::vector<Rewrite>& passes) {
  curation.stages.push_back({name, [passes] { return std::make_unique<Normalize>(passes); }});
  curation.libraries.push_back(folding_library());
}

}  // namespace

void add_repairs(Curation& curation) {
  std::vector<Rewrite> passes;
  // First, since a control character can keep a mark from its letter.
  if (asks_for(curation, "control")) passes.emplace_back(append_without_controls);
  if (const bool nfkc = asks_for(curation, "nfkc"); nfkc || asks_for(curation, "nfc")) {
    passes.emplace_back(
        [composer = Composer(nfkc)](std::string_view text, Buffer<char>& out) mutable {
          composer.append(text, out);
        });
  }
  if (!passes.empty()) add_passes(curation, "repair", passes);
}

void add_reshaping(Curation& curation) {
  const Reshaper::Steps steps{.lower = asks_for(curation, "lower"),
                              .punct = asks_for(curation, "punct"),
                              .space = asks_for(curation, "space")};
  if (!steps.lower && !steps.punct && !steps.space) return;
  const auto reshaper = std::make_shared<const Reshaper>(steps);
  add_passes(curation, "normalize", {[reshaper](std::string_view text, Buffer<char>& out) {
               reshaper->append(text, out);
             }});
}

}  // namespace tokenmill
