#include "engine/inputs.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <set>
#include <system_error>
#include <utility>

#include "base/quoting.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

bool is_pattern(const fs::path& path) {
  return path.native().find_first_of("*?[") != std::string::npos;
}

bool is_hidden(const fs::path& path) { return path.filename().native().starts_with('.'); }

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

bool is_paperwork(const fs::path& file) {
  std::string name = file.filename();
  // `save_to_disk` writes the two together. Alone, the name could be anyone's data.
  if (name == "state.json") return fs::exists(file.parent_path() / "dataset_info.json");
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::toupper(c); });
  const auto matches = [&](const char* pattern) {
    return ::fnmatch(pattern, name.c_str(), 0) == 0;
  };
  const bool is_jsonl = matches("*.JSONL") || matches("*.JSONL.GZ") || matches("*.JSONL.ZST") ||
                        matches("*.JSONL.XZ") || matches("*.JSONL.BZ2");
  return !is_jsonl && std::ranges::any_of(kPaperwork, matches);
}

bool same_file(const fs::path& left, const fs::path& right) {
  std::error_code missing;
  return fs::equivalent(left, right, missing);
}

fs::path full_path(const fs::path& path) { return fs::absolute(path).lexically_normal(); }

// Links to one file under names of their own are taken as meant: a hub cache is made of them.
fs::path place_of(const fs::path& file) {
  return fs::canonical(fs::absolute(file).parent_path()) / file.filename();
}

// An empty path is the current folder.
std::vector<fs::path> children(const fs::path& folder) {
  std::vector<fs::path> paths;
  for (const auto& entry : fs::directory_iterator(folder.empty() ? "." : folder)) {
    paths.push_back(folder / entry.path().filename());
  }
  return paths;
}

void sort_by_bytes(std::vector<fs::path>& paths) {
  std::ranges::sort(paths, {}, &fs::path::native);
}

std::string some_of(std::vector<fs::path> paths) {
  constexpr std::size_t kShown = 5;
  sort_by_bytes(paths);
  std::string list;
  for (std::size_t i = 0; i < std::min(kShown, paths.size()); ++i) {
    list += (i == 0 ? "" : ", ") + printable(paths[i].native());
  }
  if (paths.size() > kShown) list += " and " + std::to_string(paths.size() - kShown) + " more";
  return list;
}

// Gathers the files that one argument stands for.
struct Search {
  fs::path out;
  std::vector<fs::path> files;
  std::vector<fs::path> passed_over;
  std::vector<fs::path> open_folders;

  void add(const fs::path& path) {
    std::error_code error;
    const fs::file_status status = fs::status(path, error);
    if (error) throw system_failure(path, "read it", error.value());
    if (fs::is_directory(status)) {
      add_folder(path);
    } else if (fs::is_regular_file(status)) {
      files.push_back(path);
    } else {
      throw file_error(path, "it is a pipe or a device; save its content to a file first");
    }
  }

  void add_folder(const fs::path& folder) {
    const auto is_this = [&](const fs::path& other) { return same_file(folder, other); };
    // A link can lead back to a folder that is already being read.
    if (is_this(out) || std::ranges::any_of(open_folders, is_this)) return;
    open_folders.push_back(folder);
    for (const fs::path& child : children(folder)) {
      if (is_hidden(child) || (is_paperwork(child) && !fs::is_directory(child))) {
        passed_over.push_back(child);
      } else {
        add(child);
      }
    }
    open_folders.pop_back();
  }

  // As a shell matches, with ** for any depth of folders.
  void add_matches(const fs::path& base, fs::path::iterator part, const fs::path::iterator& end) {
    std::error_code missing;
    if (part == end) {
      if (fs::exists(fs::symlink_status(base, missing))) add(base);
    } else if (!is_pattern(*part)) {
      add_matches(base / *part, std::next(part), end);
    } else if (base.empty() || (fs::is_directory(base, missing) && !same_file(base, out))) {
      const bool any_depth = *part == "**" && std::next(part) != end;
      if (any_depth) add_matches(base, std::next(part), end);
      for (const fs::path& child : children(base)) {
        if (::fnmatch(part->c_str(), child.filename().c_str(), FNM_PERIOD) != 0) continue;
        if (!any_depth) {
          add_matches(child, std::next(part), end);
        } else if (fs::is_directory(fs::symlink_status(child)) && !same_file(child, out)) {
          add_matches(child, part, end);
        }
      }
    }
  }
};

}  // namespace

FoundInputs find_inputs(const std::vector<std::string>& arguments, const fs::path& out) {
  if (arguments.empty()) throw UsageError("no input was given");
  FoundInputs found;
  Search search;
  search.out = out;
  std::set<fs::path> seen;
  std::vector<fs::path> repeated;
  for (const fs::path argument : arguments) {
    std::error_code missing;
    const bool glob = is_pattern(argument) && !fs::exists(argument, missing);
    glob ? search.add_matches({}, argument.begin(), argument.end()) : search.add(argument);
    if (search.files.empty()) {
      throw file_error(argument, glob ? "no file matches this pattern"
                                      : "this folder holds no input file, or is the output folder");
    }
    sort_by_bytes(search.files);
    for (fs::path& file : std::exchange(search.files, {})) {
      (seen.insert(place_of(file)).second ? found.files : repeated).push_back(std::move(file));
    }
  }
  // One that was also given by name is read after all.
  for (fs::path& file : search.passed_over) {
    if (seen.insert(place_of(file)).second) found.passed_over.push_back(std::move(file));
  }
  sort_by_bytes(found.passed_over);
  if (!found.passed_over.empty()) {
    found.warnings.push_back("passed over, as not data: " + some_of(found.passed_over));
  }
  if (!repeated.empty()) found.warnings.push_back("given twice, read once: " + some_of(repeated));
  return found;
}

std::vector<std::string> stored_names(const std::vector<fs::path>& files) {
  std::vector<std::string> names;
  names.reserve(files.size());
  for (const fs::path& file : files) names.push_back(full_path(file));
  std::string shared = names.front();
  for (const std::string& name : names) {
    shared.erase(std::ranges::mismatch(shared, name).in1, shared.end());
  }
  for (std::string& name : names) name = printable(name.substr(shared.rfind('/') + 1));
  return names;
}

}  // namespace tokenmill
