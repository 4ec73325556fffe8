#include "tokenizer/split/split_steps.h"

#include "base/utf8.h"
#include "tokenizer/split/pattern_splitter.h"
#include "tokenizer/split/scalar_matcher.h"
#include "unicode/properties.h"

namespace tokenmill {
namespace {

// Runs any steps in turn. It takes the whole text at once, as an unknown pattern may look ahead
// without limit.
class ChainSplitter final : public Splitter {
 public:
  explicit ChainSplitter(const std::vector<SplitStep>& steps) : steps_(steps) {}

  Pieces next(std::string_view& text) override {
    pieces_.assign(1, text);
    for (const SplitStep& step : steps_) {
      uncut_.swap(pieces_);
      pieces_.clear();
      for (const std::string_view part : uncut_) {
        std::visit([this, part](const auto& by) { cut(part, by); }, step);
      }
    }
    // Copying closes the holes that a step may have left.
    char* const copy = padded_room(text_, text.size());
    bounds_.assign(1, 0);
    for (const std::string_view piece : pieces_) {
      std::memcpy(copy + bounds_.back(), piece.data(), piece.size());
      bounds_.push_back(bounds_.back() + static_cast<std::uint32_t>(piece.size()));
    }
    text = {};
    return {copy, bounds_};
  }

  [[nodiscard]] std::span<const std::string_view> last_sources() const override { return pieces_; }

 private:
  void take(std::string_view& text, std::size_t size, bool keep = true) {
    if (keep && size != 0) pieces_.push_back(text.substr(0, size));
    text.remove_prefix(size);
  }

  void cut(std::string_view text, const Pattern& pattern) {
    const ScalarMatcher matcher(pattern, text);
    while (!text.empty()) take(text, matcher.piece_end(text.data()) - text.data());
  }

  void cut(std::string_view text, DigitsStep step) {
    const auto is_digit = [](const char& at) {
      return unicode::is_numeric(utf8::decode(&at).code);
    };
    while (!text.empty()) {
      const bool digits = is_digit(text[0]);
      std::size_t size = utf8::length(text[0]);
      while (size < text.size() && is_digit(text[size]) == digits && !(digits && step.individual)) {
        size += utf8::length(text[size]);
      }
      take(text, size);
    }
  }

  void cut(std::string_view text, const RegexStep& step) {
    while (const auto match = search_.find(step.regex, text)) {
      take(text, match->data() - text.data(), step.keep_gaps);
      take(text, match->size(), step.keep_matches);
    }
    take(text, text.size(), step.keep_gaps);
  }

  const std::vector<SplitStep>& steps_;
  RegexSearch search_;
  std::vector<std::string_view> uncut_;
  std::vector<std::string_view> pieces_;
  Buffer<char> text_;
  std::vector<std::uint32_t> bounds_;
};

}  // namespace

std::unique_ptr<Splitter> make_splitter(const std::vector<SplitStep>& steps,
                                        const simd::Kernels& kernels, std::size_t window_bytes) {
  if (steps.size() == 1 && std::holds_alternative<Pattern>(steps[0])) {
    return std::make_unique<PatternSplitter>(std::get<Pattern>(steps[0]), kernels, window_bytes);
  }
  return std::make_unique<ChainSplitter>(steps);
}

}  // namespace tokenmill
