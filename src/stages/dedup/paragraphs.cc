#include "stages/dedup/paragraphs.h"

#include <algorithm>

#include "base/utf8.h"
#include "simd/char_masks.h"
#include "stages/text_rewriter.h"
#include "unicode/properties.h"

namespace tokenmill {
namespace {

bool is_white_space(char32_t code) {
  static const std::uint8_t* const classes = unicode::char_classes();
  return (classes[code] & simd::kSpace) != 0;
}

// Returns whether any paragraph is left. Of the gaps between two that are, the widest stays, so
// that a cut never joins what a blank line kept apart.
bool append_without(std::string_view text, std::span<const std::uint64_t> cuts, Buffer<char>& out) {
  const auto width = [](std::string_view gap) { return std::ranges::count(gap, '\n'); };
  Paragraphs paragraphs(text);
  std::string_view gap;
  std::ptrdiff_t gap_width = -1;
  bool any_left = false;
  for (std::uint64_t number = 0; paragraphs.next(); ++number) {
    if (number == 0 || (any_left && width(paragraphs.gap()) > gap_width)) {
      gap = paragraphs.gap();
      gap_width = width(gap);
    }
    if (!cuts.empty() && cuts.front() == number) {
      cuts = cuts.subspan(1);
      continue;
    }
    out.append(gap);
    out.append(paragraphs.indented());
    gap_width = -1;
    any_left = true;
  }
  out.append(paragraphs.gap());
  return any_left;
}

class CutParagraphs final : public Stage {
 public:
  void run(Batch& batch) override {
    if (batch.keys.values.empty()) return;
    rewriter_.run(batch, [&batch](std::size_t row, Buffer<char>& out) {
      if (batch.keys.length(row) == 0) return false;
      if (append_without(batch.text_of(row), batch.keys.slice(row, row + 1), out)) {
        batch.originals[row] = {};
      } else {
        batch.rows[row].dropped = "dedup:paragraphs";
      }
      return true;
    });
  }

 private:
  TextRewriter rewriter_;
};

}  // namespace

bool Paragraphs::next() {
  gap_ = line_ = begin_ = end_;
  while (begin_ < text_.size()) {
    const utf8::Char character = utf8::decode(&text_[begin_]);
    if (!is_white_space(character.code)) break;
    begin_ += character.length;
    if (character.code == '\n') line_ = begin_;
  }
  if (begin_ == text_.size()) {
    line_ = end_ = begin_;
    return false;
  }
  end_ = std::min(text_.find('\n', begin_), text_.size());
  for (;;) {
    const utf8::Char last = utf8::decode_before(text_.data() + end_);
    if (!is_white_space(last.code)) return true;
    end_ -= last.length;
  }
}

bool Paragraphs::has_chars(std::size_t count) const {
  const std::string_view text = trimmed();
  if (text.size() < count) return false;
  if (text.size() / 4 >= count) return true;
  std::size_t chars = 0;
  for (const char byte : text) chars += utf8::is_continuation(byte) ? 0 : 1;
  return chars >= count;
}

std::unique_ptr<Stage> cut_paragraphs_stage() { return std::make_unique<CutParagraphs>(); }

}  // namespace tokenmill
