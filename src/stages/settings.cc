#include "stages/settings.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>
#include <sstream>
#include <utility>

#include "base/names.h"
#include "base/quoting.h"

namespace tokenmill {
namespace {

std::string spelled(double number) {
  std::ostringstream text;
  text << number;
  return text.str();
}

// NaN unless all of it is a number.
double number_in(const std::string& text) {
  double value = NAN;
  const char* const end = text.data() + text.size();
  return std::from_chars(text.data(), end, value).ptr == end ? value : NAN;
}

}  // namespace

Settings::Settings(const std::vector<std::string>& given) {
  for (const std::string& list : given) {
    for (const std::string& item : comma_parts(list)) {
      const std::size_t sign = item.find('=');
      if (sign == std::string::npos) {
        throw UsageError("--set takes KEY=VALUE, such as gopher.min_words=30, not \"" +
                         printable(item) + '"');
      }
      values_[item.substr(0, sign)] = item.substr(sign + 1);
    }
  }
}

namespace {

// Those of the same step, or else the steps.
std::string keys_like(const std::string& key, const std::vector<std::string>& known) {
  const auto step_of = [](const std::string& name) { return name.substr(0, name.find('.')); };
  std::set<std::string> steps;
  std::set<std::string> siblings;
  for (const std::string& name : known) {
    steps.insert(step_of(name) + ".*");
    if (step_of(name) == step_of(key)) siblings.insert(name);
  }
  std::string listed;
  for (const std::string& name : siblings.empty() ? steps : siblings) {
    listed += (listed.empty() ? "; choose from " : ", ") + name;
  }
  return listed;
}

}  // namespace

void Settings::refuse_unknown() const {
  for (const auto& [key, value] : values_) {
    if (std::ranges::find(known_, key) != known_.end()) continue;
    const std::string hint = suggestion(key, known_);
    throw UsageError("--set has no key \"" + printable(key) + '"' +
                     (hint.empty() ? keys_like(key, known_) : hint));
  }
}

std::vector<std::string> Settings::in_effect() const {
  std::vector<std::string> items;
  for (const auto& [key, value] : values_) {
    if (std::ranges::find(idle_, key) == idle_.end()) items.emplace_back(key).append("=" + value);
  }
  return items;
}

const std::string* Settings::Group::find(std::string_view key) {
  const std::string& name = settings_->known_.emplace_back(prefix_ + std::string(key));
  const auto found = settings_->values_.find(name);
  if (found == settings_->values_.end()) return nullptr;
  if (!runs_) settings_->idle_.push_back(name);
  return &found->second;
}

void Settings::Group::refuse(std::string_view key, const std::string& expected) {
  throw UsageError(prefix_ + std::string(key) + " takes " + expected + ", not \"" +
                   printable(*find(key)) + '"');
}

double Settings::Group::number(std::string_view key, double otherwise, double least, double most) {
  const std::string* const given = find(key);
  if (given == nullptr) return otherwise;
  if (const double value = number_in(*given); value >= least && value <= most) return value;
  refuse(key, "a number from " + spelled(least) + " to " + spelled(most));
}

std::uint64_t Settings::Group::count(std::string_view key, std::uint64_t otherwise,
                                     std::uint64_t least, std::uint64_t most) {
  const std::string* const given = find(key);
  if (given == nullptr) return otherwise;
  const double value = number_in(*given);
  const bool in_range = value >= static_cast<double>(least) && value <= static_cast<double>(most);
  if (in_range && value == std::floor(value)) return static_cast<std::uint64_t>(value);
  // A limit that only keeps the number exact would be noise.
  const bool names_most = most <= UINT32_MAX || value > static_cast<double>(most);
  refuse(key, "a whole number from " + std::to_string(least) +
                  (names_most ? " to " + std::to_string(most) : ""));
}

bool Settings::Group::flag(std::string_view key, bool otherwise) {
  const std::string* const given = find(key);
  if (given == nullptr) return otherwise;
  if (*given != "true" && *given != "false") refuse(key, "true or false");
  return *given == "true";
}

std::string Settings::Group::text(std::string_view key, std::string otherwise) {
  const std::string* const given = find(key);
  if (given != nullptr) otherwise = *given;
  return otherwise;
}

}  // namespace tokenmill
