#include "stages/filters/list_files.h"

#include "base/file.h"
#include "base/quoting.h"
#include "formats/scan.h"

namespace tokenmill::filters {
namespace {

// A hashtag is no comment.
bool is_comment(std::string_view line) {
  return line.starts_with('#') && (line.size() == 1 || line[1] == ' ' || line[1] == '#');
}

}  // namespace

void read_lists(Curation& curation, std::vector<std::string>& paths,
                const std::function<const char*(std::string_view)>& add) {
  std::vector<std::string> empty;
  for (std::string& path : paths) {
    const MappedFile file(path);
    std::string_view text = file.bytes();
    if (text.find('\0') != kNotFound) {
      throw file_error(path,
                       "a block list is UTF-8 text with an entry a line; unpack or convert it");
    }
    if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
    std::size_t entries = 0;
    std::size_t wrong = 0;
    std::string first_wrong;
    for (std::size_t number = 1; !text.empty(); ++number) {
      const std::size_t end = std::min(find_any(text, "\n\r", 0), text.size());
      const std::string_view line = trimmed(text.substr(0, end));
      text.remove_prefix(std::min(end + (text.substr(end, 2) == "\r\n" ? 2 : 1), text.size()));
      if (line.empty() || is_comment(line)) continue;
      ++entries;
      const char* const problem = add(line);
      if (problem != nullptr && wrong++ == 0)
        first_wrong = "line " + std::to_string(number) + ' ' + problem;
    }
    // A published list of millions may have a few stray lines; a wrong kind of file has many.
    if (wrong * 100 > entries) throw file_error(path, first_wrong);
    if (wrong > 0) {
      curation.warn(printable(path) + ": " + std::to_string(wrong) +
                    " of its lines can't be used; " + first_wrong);
    }
    if (entries == 0) empty.push_back(path);
    path = recorded_file(path);
  }
  if (empty.size() == paths.size()) {
    throw file_error(empty.front(),
                     "it lists nothing; a block list is a file with an entry a line");
  }
  for (const std::string& path : empty) curation.warn(printable(path) + " lists nothing");
}

}  // namespace tokenmill::filters
