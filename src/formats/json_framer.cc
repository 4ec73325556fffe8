#include "formats/json_framer.h"

#include <algorithm>

#include "formats/scan.h"

namespace tokenmill {
namespace {

bool is_space(char byte) { return byte == ' ' || byte == '\t' || is_line_break(byte); }

LostFraming unbalanced() {
  return LostFraming(
      "a record here has unbalanced quotes or brackets, so those after it can't be told apart; "
      "mend it, or pass --input-format jsonl if each line is one record");
}

}  // namespace

std::size_t JsonFramer::skip_gap(std::string_view bytes) {
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    const char byte = bytes[at];
    // Files that were joined with `cat` can have a byte order mark between them.
    if (kByteOrderMark.find(byte) != kNotFound) continue;
    if (byte == (in_array_ ? ']' : '[')) {
      in_array_ = !in_array_;
    } else if (byte != ',' && !is_space(byte)) {
      begin_record(byte);
      return at;
    }
    follow_layout(byte);
  }
  return bytes.size();
}

void JsonFramer::begin_record(char first) {
  records_share_lines_ = records_share_lines_ || line_has_record_;
  line_has_record_ = true;
  layout_helps_ = line_fresh_ && !records_share_lines_;
  record_indent_ = indent_;
  mode_ = in_array_ || first == '{' ? Mode::kStructure : Mode::kStrayLine;
  depth_ = 0;
  previous_ = '\0';
  escaped_ = false;
}

std::size_t JsonFramer::find_end(std::string_view bytes) {
  for (std::size_t at = 0; at < bytes.size();) {
    if (mode_ == Mode::kString) {
      at = skip_string(bytes, at);
      continue;
    }
    const Step step = take(bytes[at]);
    if (step == Step::kEndsBefore) return at;
    follow_layout(bytes[at++]);
    if (step == Step::kEndsAfter) return at;
  }
  return kNotFound;
}

void JsonFramer::finish(bool in_record) const {
  const bool cut_short = in_record && mode_ != Mode::kStrayLine && !layout_helps_;
  if (in_array_ || cut_short) {
    throw LostFraming(in_array_ ? "the file ends before its JSON array does; if it is truncated, "
                                  "download or copy it again"
                                : "the file ends before the record that starts here does; if it "
                                  "is truncated, download or copy it again");
  }
}

// Takes a string up to its next quote, and returns where to go on.
std::size_t JsonFramer::skip_string(std::string_view bytes, std::size_t at) {
  const std::size_t stop = std::min(find_any(bytes, "\"\n\r", at), bytes.size());
  const std::string_view passed = bytes.substr(at, stop - at);
  const std::size_t backslashes = passed.size() - trimmed_right(passed, "\\").size();
  escaped_ = (backslashes % 2 == 1) != (escaped_ && backslashes == passed.size());
  if (stop == bytes.size()) return stop;
  if (bytes[stop] != '"') {
    mode_ = Mode::kBroken;
    return stop;
  }
  if (!escaped_) mode_ = Mode::kStructure;
  escaped_ = false;
  return stop + 1;
}

JsonFramer::Step JsonFramer::take(char byte) {
  if (mode_ == Mode::kStructure) return take_structure(byte);
  if (mode_ == Mode::kBroken) return take_broken(byte);
  // A comment or the like ends with its line, unless that would take records along.
  if (byte == '{' && !layout_helps_) throw unbalanced();
  return is_line_break(byte) ? Step::kEndsBefore : Step::kOn;
}

JsonFramer::Step JsonFramer::take_structure(char byte) {
  if (depth_ == 0 && (byte == ',' || byte == ']' || is_line_break(byte))) return Step::kEndsBefore;
  if (is_space(byte)) return Step::kOn;
  // After a missing quote, the next key seems to follow a string.
  if (previous_ == '"' && std::string_view(",:}]\"").find(byte) == kNotFound) return break_at(byte);

  if (byte == '}' || byte == ']') return take_closer(byte);
  if (byte == ':' && depth_ == 0) return break_at(byte);
  const bool opens = byte == '{' || byte == '[';
  if (opens && depth_ <= kCheckedDepth) {
    // After a missing brace, the next record stands where a key should.
    const bool misplaced =
        depth_ == 0 ? previous_ != '\0' : is_object_[depth_ - 1] && previous_ != ':';
    if (misplaced) return break_at(byte);
  }
  if (depth_ > 0 && (byte == '{' || byte == '"') && at_margin()) layout_helps_ = false;
  if (opens && depth_ < kCheckedDepth) is_object_[depth_] = byte == '{';
  if (opens) ++depth_;
  if (byte == '"') mode_ = Mode::kString;
  previous_ = byte;
  return Step::kOn;
}

JsonFramer::Step JsonFramer::take_closer(char byte) {
  if (depth_ == 0 || (depth_ <= kCheckedDepth && is_object_[depth_ - 1] != (byte == '}'))) {
    return break_at(byte);
  }
  previous_ = byte;
  return --depth_ == 0 ? Step::kEndsAfter : Step::kOn;
}

JsonFramer::Step JsonFramer::break_at(char byte) {
  mode_ = Mode::kBroken;
  return take_broken(byte);
}

JsonFramer::Step JsonFramer::take_broken(char byte) {
  if (!layout_helps_) throw unbalanced();
  if (!at_margin()) return Step::kOn;
  if ((byte == '{' && indent_ == record_indent_) || (byte == ']' && in_array_)) {
    return Step::kEndsBefore;
  }
  if (byte == '}' && indent_ == record_indent_) return Step::kEndsAfter;
  // What is inside records isn't indented, so a brace at the margin could be either.
  if (byte == '{' || byte == '"') throw unbalanced();
  return Step::kOn;
}

void JsonFramer::follow_layout(char byte) {
  if (is_line_break(byte)) {
    line_fresh_ = true;
    line_has_record_ = false;
    indent_ = 0;
  } else if (is_space(byte)) {
    ++indent_;
  } else {
    line_fresh_ = false;
  }
}

}  // namespace tokenmill
