#include "formats/paperwork.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <string>

#include "formats/side_logs.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

// In capitals.
constexpr std::array kPaperwork = {"README",
                                   "README.*",
                                   "LICEN[CS]E",
                                   "LICEN[CS]E.*",
                                   "*.MD",
                                   "CITATION.CFF",
                                   "_SUCCESS",
                                   "_SUCCESS.*",
                                   "_METADATA",
                                   "_COMMON_METADATA",
                                   "DATASET_INFO.JSON",
                                   "DATASET_INFOS.JSON",
                                   "DATASET_DICT.JSON",
                                   "*.CRC",
                                   "*.MD5",
                                   "*.MD5SUM",
                                   "*.SHA1",
                                   "*.SHA256",
                                   "*.SHA512",
                                   "*.SHA*SUM",
                                   "MD5SUM*",
                                   "SHA1SUM*",
                                   "SHA256SUM*",
                                   "SHA512SUM*",
                                   "CHECKSUM",
                                   "CHECKSUMS",
                                   "CHECKSUMS.*"};

// What a prepared folder has beside its shards, which can be inputs if they hold text.
bool is_bookkeeping(const fs::path& file, const Exists& exists) {
  const std::string name = file.filename();
  if (name.ends_with(".origins") || name.ends_with(".ids")) {
    return ::fnmatch("[0-9][0-9][0-9][0-9][0-9][0-9]-[0-9]*", name.c_str(), 0) == 0;
  }
  constexpr auto kNames =
      std::to_array<std::string_view>({"manifest.json", "report.json", "rejects.jsonl"});
  const auto is_there = [&](std::string_view other) { return exists(file.parent_path() / other); };
  const bool is_log =
      file.extension() == ".jsonl" && std::ranges::count(kSideLogNames, file.stem().native()) > 0;
  return (is_log || name == "report.html" || std::ranges::count(kNames, name) > 0) &&
         std::ranges::all_of(kNames, is_there);
}

}  // namespace

bool is_paperwork(const fs::path& file, const Exists& exists) {
  if (is_bookkeeping(file, exists)) return true;
  std::string name = file.filename();
  // `save_to_disk` writes the two together, and `map` and `shuffle` add their caches. Elsewhere,
  // these names could be anyone's data.
  if (name == "state.json" || ::fnmatch("cache-*.arrow", name.c_str(), 0) == 0) {
    return exists(file.parent_path() / "dataset_info.json");
  }
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::toupper(c); });
  const auto matches = [&](const char* pattern) {
    return ::fnmatch(pattern, name.c_str(), 0) == 0;
  };
  const bool is_jsonl = matches("*.JSONL") || matches("*.JSONL.GZ") || matches("*.JSONL.ZST") ||
                        matches("*.JSONL.XZ") || matches("*.JSONL.BZ2");
  return !is_jsonl && std::ranges::any_of(kPaperwork, matches);
}

}  // namespace tokenmill
