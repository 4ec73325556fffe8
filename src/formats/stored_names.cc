#include "formats/stored_names.h"

#include <algorithm>
#include <map>
#include <optional>

#include "base/quoting.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

fs::path full_path(const fs::path& path) { return fs::absolute(path).lexically_normal(); }

}  // namespace

std::vector<std::string> stored_names(const std::vector<Location>& files) {
  const auto is_local = [](const Location& file) { return file.access == Access::kLocal; };
  const bool any_local = std::ranges::any_of(files, is_local);
  const auto is_shortened = [&](const Location& file) {
    return any_local ? is_local(file) : file.access != Access::kOnce;
  };
  std::vector<std::string> names;
  std::optional<std::string> shared;
  for (const Location& file : files) {
    const std::string& name = names.emplace_back(is_local(file) ? full_path(file.path) : file.path);
    if (!is_shortened(file)) continue;
    if (!shared) shared = name;
    shared->erase(std::ranges::mismatch(*shared, name).in1, shared->end());
  }
  const std::size_t cut = shared.value_or("").rfind('/') + 1;
  std::map<std::string, unsigned> uses;
  for (std::size_t i = 0; i < names.size(); ++i) {
    names[i] = printable(names[i].substr(is_shortened(files[i]) ? cut : 0));
    // URLs can differ in their queries alone.
    if (const unsigned use = ++uses[names[i]]; use > 1)
      names[i] += " (" + std::to_string(use) + ')';
  }
  return names;
}

}  // namespace tokenmill
