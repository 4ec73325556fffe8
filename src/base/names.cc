#include "base/names.h"

#include <algorithm>
#include <cctype>
#include <mutex>
#include <numeric>
#include <set>
#include <utility>

#include "base/quoting.h"

namespace tokenmill {
namespace {

bool is_same_letter(unsigned char one, unsigned char other) {
  return std::tolower(one) == std::tolower(other);
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (is_same_letter(letter, to[i - 1]) ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::vector<std::string> comma_parts(std::string_view list) {
  std::vector<std::string> parts;
  while (!list.empty()) {
    std::string_view part = list.substr(0, list.find(','));
    list.remove_prefix(std::min(list.size(), part.size() + 1));
    while (part.starts_with(' ')) part.remove_prefix(1);
    while (part.ends_with(' ')) part.remove_suffix(1);
    if (!part.empty()) parts.emplace_back(part);
  }
  return parts;
}

std::string suggestion(std::string_view given, std::span<const std::string> known) {
  const auto distance = [given](const std::string& name) {
    const bool holds = std::min(given.size(), name.size()) > 3 &&
                       (name.find(given) != std::string::npos || given.starts_with(name));
    return std::min(edit_distance(given, name), holds ? std::size_t{2} : SIZE_MAX);
  };
  const auto nearest = std::ranges::min_element(known, {}, distance);
  if (nearest == known.end() || distance(*nearest) > std::max<std::size_t>(2, given.size() / 3)) {
    return {};
  }
  return "; did you mean \"" + *nearest + "\"?";
}

std::vector<std::string> chosen_names(std::string_view flag, std::string_view list,
                                      const std::vector<std::string>& known) {
  std::vector<std::string> names = comma_parts(list);
  for (const std::string& name : names) {
    if (std::ranges::find(known, name) != known.end()) continue;
    std::string message = std::string(flag) + " takes ";
    for (const std::string& choice : known) message.append(choice).append(", ");
    throw UsageError(message + "not \"" + printable(name) + '"' + suggestion(name, known));
  }
  return names;
}

const char* interned(std::string_view name) {
  static std::mutex mutex;
  static auto* const names = new std::set<std::string, std::less<>>;  // Workers may outlive main().
  const std::scoped_lock lock(mutex);
  return names->emplace(name).first->c_str();
}

}  // namespace tokenmill
