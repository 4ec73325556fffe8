#include "stages/filters/list_files.h"

#include <span>

#include "base/file.h"
#include "base/quoting.h"
#include "base/utf8.h"
#include "formats/encoding.h"
#include "formats/scan.h"

namespace tokenmill::filters {
namespace {

// A hashtag is no comment.
bool is_comment(std::string_view line) {
  return line.starts_with('#') && (line.size() == 1 || line[1] == ' ' || line[1] == '#');
}

// Unpacked, and in UTF-8 if a byte order mark says what else it is in.
Buffer<char> content_of(const std::string& path) {
  constexpr std::size_t kStep = std::size_t{1} << 20;
  const std::shared_ptr<Stored> stored = local_file(path).open();
  const Codec codec = detect_codec(*stored);
  const auto open = [&] { return decompress(codec, std::make_unique<FileStream>(path, stored)); };
  std::string start(4, '\0');
  start.resize(open()->read(start));
  const std::string_view encoding = encoding_by_mark(start);
  const auto stream = encoding.empty() || encoding == kUtf8 ? open() : to_utf8(open(), encoding);
  Buffer<char> content;
  for (std::size_t size = kStep; size == kStep; content.resize(content.size() + size)) {
    size = stream->read({content.room_for(kStep), kStep});
  }
  return content;
}

}  // namespace

void read_lists(Curation& curation, std::vector<std::string>& paths,
                const std::function<const char*(std::string_view)>& add) {
  std::vector<std::string> empty;
  for (std::string& path : paths) {
    std::string recorded = recorded_file(path);
    const Buffer<char> content = content_of(path);
    std::string_view text = as_text(content);
    if (text.find('\0') != kNotFound) {
      throw file_error(path,
                       "a block list is UTF-8 text with an entry a line; unpack or convert it");
    }
    std::size_t entries = 0;
    std::size_t wrong = 0;
    std::string first_wrong;
    for (std::size_t number = 1; !text.empty(); ++number) {
      // Files that were joined have one each.
      if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
      const std::size_t end = std::min(find_any(text, "\n\r", 0), text.size());
      const std::string_view line = trimmed(text.substr(0, end));
      text.remove_prefix(std::min(end + (text.substr(end, 2) == "\r\n" ? 2 : 1), text.size()));
      if (line.empty() || is_comment(line)) continue;
      ++entries;
      const char* const problem =
          utf8::is_valid(line) ? add(line) : "is not UTF-8; convert the file";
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
    path = std::move(recorded);
  }
  if (empty.size() == paths.size()) {
    throw file_error(empty.front(),
                     "it lists nothing; a block list is a file with an entry a line");
  }
  for (const std::string& path : empty) curation.warn(printable(path) + " lists nothing");
}

}  // namespace tokenmill::filters
