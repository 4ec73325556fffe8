#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "stages/filters/hash_table.h"

namespace tokenmill::filters {

// Domains, with their subdomains, and starts of URLs. Case, the scheme, the user and the port
// don't count; nor does "www." before a path.
class UrlList {
 public:
  // Returns what is wrong with the line, or null.
  const char* add(std::string_view line);
  // After the last add().
  void finish();

  // The reason to drop what has this URL, or null. `scratch` is the caller's, to reuse.
  const char* judge(std::string_view url, std::string& scratch) const;

 private:
  bool add_entry(std::string_view entry);

  std::string scratch_;
  HashSet domains_;
  Buffer<char> prefix_lines_;
  std::vector<std::string_view> prefixes_;  // Sorted, and none starts another.
};

}  // namespace tokenmill::filters
