#include "formats/source.h"

#include <utility>

#include "base/quoting.h"
#include "formats/detect.h"
#include "formats/jsonl.h"
#include "formats/line_reader.h"

namespace tokenmill {

InputFile examine_input(const std::filesystem::path& path, const ReadOptions& /*options*/) {
  auto stored = std::make_unique<FileStream>(path);
  InputFile input{
      .path = path, .bytes = stored->file().size(), .codec = detect_codec(stored->file())};
  std::string head(kHeadBytes, '\0');
  head.resize(decompress(input.codec, std::move(stored))->read(head));
  if (const std::string problem = why_not_jsonl(head); !problem.empty()) {
    throw file_error(path, problem);
  }
  return input;
}

std::unique_ptr<Source> open_source(const InputFile& input, std::uint64_t begin, std::uint64_t end,
                                    const ReadOptions& options) {
  auto stored = std::make_unique<FileStream>(input.path);
  if (stored->file().size() != input.bytes) {
    throw file_error(input.path, "it changed after the run began; run again once it is complete");
  }
  if (input.divisible()) keep_lines_starting_in(*stored, begin, end);
  return open_jsonl(decompress(input.codec, std::move(stored)), options);
}

}  // namespace tokenmill
