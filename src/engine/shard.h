#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/staged_file.h"

namespace tokenmill {

inline constexpr std::string_view kTrain = "train";
inline constexpr std::string_view kVal = "val";

// Documents of one split and one domain, as a commit record or the manifest lists them.
struct ManifestShard {
  std::string name;  // The path from the output folder, less an extension.
  std::string split;
  std::string domain;  // Empty for documents that have none.
  std::uint64_t documents = 0;
  std::uint64_t tokens = 0;
  std::uint64_t line_offset = 0;
  std::vector<FileSummary> files;

  // Null if it has none. In a manifest that was read, it has all that its format needs.
  [[nodiscard]] const FileSummary* file(std::string_view extension) const;
};

// The name of a domain's folder: the domain itself where that is safe in any path and shell.
std::string domain_folder(std::string_view domain);

}  // namespace tokenmill
