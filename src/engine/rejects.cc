#include "engine/rejects.h"

#include <fstream>

#include "base/quoting.h"
#include "base/utf8.h"

namespace tokenmill {

void append_to_draft(const Reject& reject, std::uint64_t input, std::uint64_t line,
                     StagedFile& draft) {
  draft.append(std::to_string(input) + ' ' + std::to_string(line) +
               ", \"reason\": " + json_quoted(reject.reason) + ", \"record\": ");
  draft.append(json_quoted(reject.record));
  if (!utf8::is_valid(reject.record)) {
    draft.append(", \"record_base64\": " + json_quoted(base64(reject.record)));
  }
  draft.append(reject.truncated ? ", \"truncated\": true}\n" : "}\n");
}

void copy_from_draft(const std::filesystem::path& draft, const std::vector<std::string>& names,
                     std::uint64_t line_offset, StagedFile& rejects) {
  std::ifstream file(draft, std::ios::binary);
  file.imbue(std::locale::classic());
  std::uint64_t input = 0;
  std::uint64_t line = 0;
  for (std::string rest; file >> input >> line && std::getline(file, rest);) {
    rejects.append("{\"file\": " + json_quoted(names.at(input)) +
                   ", \"line\": " + std::to_string(line_offset + line));
    rejects.append(rest);
    rejects.append("\n");
  }
  if (!file.eof()) throw file_error(draft, "cannot read it back; run the command again");
}

}  // namespace tokenmill
