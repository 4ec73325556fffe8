#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tokenmill/prepare.h"
#include "tokenmill/training.h"

namespace tokenmill {

// Which fields of a record hold its conversation. Each is a dotted path, or empty.
struct Schema {
  std::string name;
  std::string messages{};    // All of it, as a list.
  std::string transcript{};  // All of it, as one string with Glaive's markers.
  // Joined. The first must be there, unless the answers repeat the prompt.
  std::vector<std::string> prompt{};
  std::string response{};
  std::string chosen{};
  std::string rejected{};
  std::string system{};  // Empty to take "system" or "system_prompt", if there is one.

  [[nodiscard]] Training training() const {
    return chosen.empty() ? Training::kSft : Training::kDpo;
  }
  // Those above that it names.
  [[nodiscard]] std::vector<std::string> named_fields() const;
  // All that reading a record may look at.
  [[nodiscard]] std::vector<std::string> fields() const;
};

// Where a pair's prompt is sought, in this order, if no flag names it.
std::span<const std::string_view> pair_prompt_fields();

// Those that are detected.
std::span<const Schema> known_schemas();

// The name of the schema that the options spell out.
inline constexpr std::string_view kNamedByFlags = "named_fields";

// Whether they do. Throws UsageError if their fields don't make one.
bool flags_name_schema(const PrepareOptions& options);

// With the options' --system-field. Throws Error if there is none by that name.
Schema schema_named(std::string_view name, const PrepareOptions& options);

}  // namespace tokenmill
