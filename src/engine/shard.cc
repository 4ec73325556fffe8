#include "engine/shard.h"

#include <algorithm>

namespace tokenmill {
namespace {

bool is_alphanumeric(char c) {
  return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

bool is_safe(char c) { return is_alphanumeric(c) || c == '-' || c == '_' || c == '.'; }

}  // namespace

const FileSummary* ManifestShard::file(std::string_view extension) const {
  std::string wanted = std::filesystem::path(name).filename();
  wanted += extension;
  const auto found = std::ranges::find(files, wanted, &FileSummary::name);
  return found == files.end() ? nullptr : &*found;
}

// Only a changed name has a '+' in it, so no two domains share a folder.
std::string domain_folder(std::string_view domain) {
  constexpr std::size_t kLongest = 64;
  if (domain.empty()) return "none+";
  if (domain.size() <= kLongest && is_alphanumeric(domain[0]) &&
      std::ranges::all_of(domain, is_safe)) {
    return std::string(domain);
  }
  std::string folder;
  for (const char c : domain.substr(0, kLongest)) {
    if (is_alphanumeric(c)) {
      folder += c;
    } else if (!folder.empty() && folder.back() != '_') {
      folder += '_';
    }
  }
  if (folder.ends_with('_')) folder.pop_back();
  return (folder.empty() ? "domain" : folder) + '+' + Checksum::of(domain);
}

}  // namespace tokenmill
