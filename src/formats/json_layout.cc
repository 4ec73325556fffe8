#include "formats/json_layout.h"

#include <algorithm>
#include <string>
#include <vector>

#include "formats/json_framer.h"
#include "formats/scan.h"

namespace tokenmill {
namespace {

// The lines that aren't blank, trimmed.
std::vector<std::string_view> lines_of(std::string_view head) {
  std::vector<std::string_view> lines;
  while (!head.empty()) {
    const std::string_view line = head.substr(0, head.find('\n'));
    head.remove_prefix(std::min(head.size(), line.size() + 1));
    if (!is_blank(line)) lines.push_back(trimmed(line));
  }
  return lines;
}

// Whether the text opens with `first` and then, after any space, with one of `next`.
bool opens(std::string_view text, char first, std::string_view next) {
  if (!text.starts_with(first)) return false;
  const std::size_t at = text.find_first_not_of(kWhiteSpace, 1);
  return at != kNotFound && next.find(text[at]) != kNotFound;
}

bool opens_object(std::string_view text) { return opens(text, '{', "\""); }

bool opens_array_of_objects(std::string_view text) {
  return opens(text, '[', "{") && opens_object(text.substr(text.find('{')));
}

bool is_one_object(std::string_view line) { return line.starts_with('{') && line.ends_with('}'); }

// `"key":`, as the lines inside a pretty-printed object start.
bool is_member(std::string_view line) {
  return line.starts_with('"') &&
         opens(line.substr(std::min(line.find('"', 1), line.size())), '"', ":");
}

// As against a stray line above the records, such as `[1, 2]` or `[INFO] started`.
bool opens_array(std::string_view first, std::string_view second) {
  if (!first.starts_with('[')) return false;
  return first == "[" || !second.starts_with('{') ||
         (opens(first, '[', "{") && !first.ends_with(']'));
}

// Whether a comma or another object follows the object that the line starts with.
bool goes_on_after_object(std::string_view line) {
  if (!line.starts_with('{')) return false;
  try {
    JsonFramer framer;
    framer.skip_gap(line);
    const std::string_view rest =
        trimmed(line.substr(std::min(framer.find_end(line), line.size())));
    return rest.starts_with('{') || rest.starts_with(',');
  } catch (const LostFraming&) {
    return false;
  }
}

}  // namespace

JsonLayout json_layout(std::string_view head, std::string_view text_field) {
  head = trimmed(head);
  if (head.find_first_of("{}[") == kNotFound) return {};
  const std::vector<std::string_view> lines = lines_of(head);
  const auto count = [&lines](bool (*test)(std::string_view)) {
    return static_cast<std::size_t>(std::ranges::count_if(lines, test));
  };
  const std::size_t records = count(opens_object);
  const std::size_t whole = count(is_one_object);
  const std::size_t arrays = count(opens_array_of_objects);
  const std::string_view first = lines.front();
  const std::string_view second = lines.size() > 1 ? lines[1] : "";

  JsonLayout layout;
  if (opens_object(head) || opens_array_of_objects(head) || 2 * records >= lines.size()) {
    layout.evidence = Evidence::kStrong;
  } else if (records > 0 || arrays > 0 || opens(head, '[', "\"]") || opens(head, '{', "'}") ||
             head.find(std::string("\"").append(text_field).append("\":")) != kNotFound) {
    layout.evidence = Evidence::kWeak;
  }

  // A first line that is cut short, above whole ones, is a bad record and not another layout.
  const bool first_goes_on = first.starts_with('{') && !first.ends_with('}') && !second.empty() &&
                             !is_one_object(second) && (is_member(second) || first.ends_with('['));
  const bool spans_lines = count(is_member) > whole || (first_goes_on && 2 * whole <= lines.size());
  const bool shares_lines = goes_on_after_object(first) || count(goes_on_after_object) > 1;
  layout.by_lines =
      !(opens_array(first, second) || (arrays > 0 && whole == 0) || spans_lines || shares_lines);
  return layout;
}

}  // namespace tokenmill
