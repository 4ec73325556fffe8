#include "formats/inputs.h"

#include <fnmatch.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>
#include <span>
#include <system_error>
#include <utility>

#include "base/quoting.h"
#include "formats/host.h"
#include "formats/paperwork.h"
#include "formats/scan.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

bool is_pattern(const fs::path& path) {
  return path.native().find_first_of("*?[") != std::string::npos;
}

bool is_hidden(const fs::path& path) { return path.filename().native().starts_with('.'); }

bool is_url(std::string_view argument) {
  const std::size_t end = argument.find("://");
  const auto in_scheme = [](unsigned char c) { return std::isalnum(c) != 0 || c == '+'; };
  return end != std::string::npos && end > 0 &&
         std::ranges::all_of(argument.substr(0, end), in_scheme);
}

// With a space before it, or a slash lost to pathlib. As a path, it would be shown with its
// secrets.
bool is_mangled_url(std::string_view argument) {
  const std::string start = lower_case(trimmed(argument).substr(0, 7));
  std::error_code missing;
  return (start.starts_with("http:/") || start == "https:/") && !fs::exists(argument, missing);
}

bool same_file(const fs::path& left, const fs::path& right) {
  std::error_code missing;
  return fs::equivalent(left, right, missing);
}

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
      throw file_error(path,
                       "it is a pipe or a device; save its content to a file first, or redirect it "
                       "to standard input and pass -");
    }
  }

  void add_folder(const fs::path& folder) {
    const auto is_this = [&](const fs::path& other) { return same_file(folder, other); };
    // A link can lead back to a folder that is already being read.
    if (is_this(out) || std::ranges::any_of(open_folders, is_this)) return;
    const auto exists = [](const fs::path& path) { return fs::exists(path); };
    open_folders.push_back(folder);
    for (const fs::path& child : children(folder)) {
      if (is_hidden(child) || (is_paperwork(child, exists) && !fs::is_directory(child))) {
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

// What a URL stands for.
struct Listing {
  std::vector<RemoteFile> files;
  std::vector<RemoteFile> passed_over;
};

class Finder {
 public:
  Finder(const fs::path& out, Host* host, const std::function<void()>& tick)
      : host_(host), tick_(&tick) {
    search_.out = out;
  }

  void add(const std::string& argument) {
    if (argument == "-") {
      add_once(argument, standard_input(host_));
    } else if (is_url(argument)) {
      add(list_remote(argument));
    } else if (is_mangled_url(argument)) {
      throw UsageError(
          "an input's URL is malformed; start it with http:// or https://, and pass it as a "
          "string, "
          "not a pathlib.Path");
    } else {
      add_local(argument);
    }
  }

  void add_urls(std::span<const std::string> urls, const ForEach& for_each) {
    std::vector<Listing> listings(urls.size());
    for_each(urls.size(), [&](std::size_t i) { listings[i] = list_remote(urls[i]); });
    for (const Listing& listing : listings) add(listing);
  }

  FoundInputs finish() {
    // One that was also given by name is read after all.
    for (auto& [place, file] : passed_over_) {
      if (!seen_.contains(place)) found_.passed_over.push_back(std::move(file));
    }
    sort_by_bytes(found_.passed_over);
    std::vector<std::string>& warnings = found_.warnings;
    if (!found_.passed_over.empty()) {
      warnings.push_back("passed over, as not data: " + some_of(found_.passed_over));
    }
    for (const fs::path& file : found_.passed_over) {
      if (file.filename() != "dataset_dict.json" && !has_val_beside(file)) continue;
      warnings.push_back("every split beside " + printable(file.native()) +
                         " is read as training data; name one split's folder to read it alone");
    }
    if (!repeated_.empty()) warnings.push_back("given twice, read once: " + some_of(repeated_));
    return std::move(found_);
  }

 private:
  static Error nothing_in(const fs::path& argument, bool glob) {
    return file_error(argument, glob ? "no file matches this pattern; check it"
                                     : "this folder holds no input file, or is the output folder");
  }

  [[nodiscard]] bool has_val_beside(const fs::path& file) const {
    if (file.filename() != "manifest.json") return false;
    const std::string val = file.parent_path() / "val" / "";
    return std::ranges::any_of(
        found_.files, [&val](const Location& read) { return read.path.native().starts_with(val); });
  }

  void add_once(const std::string& place, Location file) {
    if (seen_.insert(place).second) {
      found_.files.push_back(std::move(file));
    } else {
      repeated_.push_back(file.path);
    }
    (*tick_)();
  }

  void add_local(const fs::path& argument) {
    std::error_code missing;
    const bool glob = is_pattern(argument) && !fs::exists(argument, missing);
    glob ? search_.add_matches({}, argument.begin(), argument.end()) : search_.add(argument);
    if (search_.files.empty() && !search_.passed_over.empty()) {
      throw file_error(argument,
                       "this folder holds no input file, only what is taken as not data: " +
                           some_of(search_.passed_over) +
                           "; to read such files, name them or use a glob such as '*.md'");
    }
    if (search_.files.empty()) throw nothing_in(argument, glob);
    sort_by_bytes(search_.files);
    for (const fs::path& file : std::exchange(search_.files, {})) {
      add_once(place_of(file), local_file(file));
    }
    for (const fs::path& file : std::exchange(search_.passed_over, {})) {
      passed_over_.emplace(place_of(file), file);
    }
  }

  void add(const Listing& listing) {
    for (const RemoteFile& file : listing.passed_over)
      passed_over_.emplace(file.url, file.location.path);
    for (const RemoteFile& file : listing.files) add_once(file.url, file.location);
  }

  [[nodiscard]] Listing list_remote(const std::string& url) const {
    // Only the host can tell which parts of a URL are safe to show.
    const std::string protocol = url.substr(0, url.find("://")) + "://...";
    std::vector<RemoteFile> files = host_for(host_, protocol, "a URL").list(url);
    for (RemoteFile& file : files) file.location.found_by = url;
    std::ranges::sort(files, {}, &RemoteFile::url);
    const auto exists = [&files](const fs::path& path) {
      return std::ranges::binary_search(files, path.native(), {}, &RemoteFile::url);
    };
    const std::string out = (search_.out / "").native();
    Listing listing;
    for (const RemoteFile& file : files) {
      if (!out.empty() && file.url != url && file.url.starts_with(out)) continue;
      if (std::ranges::any_of(fs::path(file.inside), is_hidden) ||
          (!file.inside.empty() && is_paperwork(file.url, exists))) {
        listing.passed_over.push_back(file);
      } else {
        listing.files.push_back(file);
      }
    }
    // With none, it is no HTTP URL, and so has no secret.
    if (listing.files.empty()) throw nothing_in(url, is_pattern(url));
    return listing;
  }

  Host* host_;
  const std::function<void()>* tick_;
  Search search_;
  FoundInputs found_;
  std::set<std::string> seen_;
  std::map<std::string, fs::path> passed_over_;  // By place.
  std::vector<fs::path> repeated_;
};

}  // namespace

FoundInputs find_inputs(const std::vector<std::string>& arguments, const fs::path& out, Host* host,
                        const std::function<void()>& tick, const ForEach& for_each) {
  if (arguments.empty()) throw UsageError("no input was given");
  Finder finder(out, host, tick);
  for (auto next = arguments.begin(); next != arguments.end();) {
    if (for_each && is_url(*next)) {
      const auto first = std::exchange(next, std::find_if_not(next, arguments.end(), is_url));
      finder.add_urls({first, next}, for_each);
    } else {
      finder.add(*next++);
    }
  }
  return finder.finish();
}

}  // namespace tokenmill
