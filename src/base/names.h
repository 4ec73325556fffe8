#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

// For the names in options and messages.

namespace tokenmill {

// The parts between commas, without the spaces around them. Empty parts are left out.
std::vector<std::string> comma_parts(std::string_view list);

// `; did you mean "NAME"?` for the known name that is nearest, or nothing if none is near.
std::string suggestion(std::string_view given, std::span<const std::string> known);

// The names in an option's list. Throws UsageError for one that is not `known`.
std::vector<std::string> chosen_names(std::string_view flag, std::string_view list,
                                      const std::vector<std::string>& known);

// A copy that lives as long as the process.
const char* interned(std::string_view name);

}  // namespace tokenmill
