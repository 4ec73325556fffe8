#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include "stages/stage.h"

namespace tokenmill {

// Steps through the lines of a text that are not blank. Each is a paragraph.
class Paragraphs {
 public:
  explicit Paragraphs(std::string_view text) : text_(text) {}

  // Returns whether there is another.
  bool next();

  // The white space since the paragraph before, up to the start of this one's line. After the last
  // one, that up to the end of the text.
  [[nodiscard]] std::string_view gap() const { return text_.substr(gap_, line_ - gap_); }
  [[nodiscard]] std::string_view indented() const { return text_.substr(line_, end_ - line_); }
  [[nodiscard]] std::string_view trimmed() const { return text_.substr(begin_, end_ - begin_); }
  // Of the trimmed one.
  [[nodiscard]] bool has_chars(std::size_t count) const;

 private:
  std::string_view text_;
  std::size_t gap_ = 0;
  std::size_t line_ = 0;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
};

// Cuts the paragraphs whose numbers, from 0 and rising, a row has in Batch::keys. A row that has no
// other is dropped as "dedup:paragraphs", and only then keeps its entry in Batch::originals.
std::unique_ptr<Stage> cut_paragraphs_stage();

}  // namespace tokenmill
