#pragma once

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "formats/framed_source.h"

namespace tokenmill {

// Finds the records among JSON values that follow one another, taking an array's elements one by
// one. It follows only quotes and brackets, and leaves the rest of the grammar to the parser.
//
// Where those don't balance, the layout is all there is to go by: if each record starts a line, the
// broken one runs up to the next line that has a brace at its indentation.
class JsonFramer final : public Framer {
 public:
  std::size_t skip_gap(std::string_view bytes) override;
  std::size_t find_end(std::string_view bytes) override;
  void finish(bool in_record) const override;

 private:
  enum class Mode : std::uint8_t { kStructure, kString, kStrayLine, kBroken };
  enum class Step : std::uint8_t { kOn, kEndsBefore, kEndsAfter };

  // Deeper records are rejected anyway, so their brackets are only counted.
  static constexpr std::size_t kCheckedDepth = 1024;

  void begin_record(char first);
  std::size_t skip_string(std::string_view bytes, std::size_t at);
  Step take(char byte);
  Step take_structure(char byte);
  Step take_closer(char byte);
  Step take_broken(char byte);
  Step break_at(char byte);
  void follow_layout(char byte);
  [[nodiscard]] bool at_margin() const { return line_fresh_ && indent_ <= record_indent_; }

  bool in_array_ = false;
  bool line_fresh_ = true;  // The line has only had white space so far.
  std::size_t indent_ = 0;
  bool line_has_record_ = false;
  bool records_share_lines_ = false;

  Mode mode_ = Mode::kStructure;
  std::size_t depth_ = 0;
  std::bitset<kCheckedDepth> is_object_;
  char previous_ = '\0';  // The last byte outside strings that isn't white space.
  bool escaped_ = false;
  std::size_t record_indent_ = 0;
  bool layout_helps_ = false;
};

}  // namespace tokenmill
