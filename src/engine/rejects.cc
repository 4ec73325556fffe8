#include "engine/rejects.h"

#include <charconv>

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

void copy_from_draft(Storage& storage, const std::filesystem::path& draft,
                     const std::vector<std::string>& names, std::uint64_t line_offset,
                     StagedFile& rejects) {
  constexpr std::uint64_t kChunk = std::uint64_t{4} << 20;
  std::string text;
  for (std::uint64_t offset = 0;; offset += kChunk) {
    const std::string chunk = storage.read(draft, offset, kChunk);
    text += chunk;
    std::size_t done = 0;
    for (std::size_t end = 0; (end = text.find('\n', done)) != std::string::npos; done = end + 1) {
      const char* const stop = &text[end];
      std::uint64_t input = names.size();
      std::uint64_t line = 0;
      const char* at = std::from_chars(&text[done], stop, input).ptr;
      if (input >= names.size() || at == stop) throw damaged(draft, "it is damaged");
      at = std::from_chars(at + 1, stop, line).ptr;
      rejects.append("{\"file\": " + json_quoted(names[input]) +
                     ", \"line\": " + std::to_string(line_offset + line));
      rejects.append({at, stop + 1});
    }
    text.erase(0, done);
    if (chunk.size() < kChunk) break;
  }
  if (!text.empty()) throw damaged(draft, "it is damaged");
}

}  // namespace tokenmill
