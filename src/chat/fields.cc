#include "chat/fields.h"

#include "formats/scan.h"
#include "formats/shards/json_text.h"

namespace tokenmill {

void Fields::read(std::string_view object) {
  object_ = object;
  members_.clear();
  for (JsonItems items(object); items.next();) {
    members_.push_back({std::string(items.name()), items.value()});
  }
}

std::string_view Fields::spelled(std::string_view path) const {
  std::string_view exact;
  std::string_view in_other_case;
  for (const auto& [name, value] : members_) {
    if (name.size() > path.size() || path.empty() || !starts_path(name, path)) continue;
    if (name.size() < path.size()) return find_field(object_, path);
    (name == path ? exact : in_other_case) = value;
  }
  return exact.empty() ? in_other_case : exact;
}

std::string_view Fields::operator[](std::string_view path) const {
  const std::string_view value = spelled(path);
  return value == "null" ? std::string_view() : value;
}

}  // namespace tokenmill
