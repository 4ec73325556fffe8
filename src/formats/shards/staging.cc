#include "formats/shards/staging.h"

#include <algorithm>

#include "base/batch.h"
#include "base/bytes.h"
#include "base/file.h"

namespace tokenmill {
namespace {

// Stays in the cache until it is summed and written.
constexpr std::size_t kPieceBytes = std::size_t{256} << 10;

}  // namespace

void append_tokens(std::span<const std::uint32_t> ids, unsigned token_bytes, StagedFile& file) {
  if (token_bytes == 4) {
    file.append(bytes_of(ids.data(), ids.size()));
    return;
  }
  thread_local Buffer<std::uint16_t> narrowed;  // Not the sink's, since thousands can be open.
  while (!ids.empty()) {
    narrowed.resize(std::min(kPieceBytes / 2, ids.size()));
    std::ranges::transform(ids.first(narrowed.size()), narrowed.data(),
                           [](std::uint32_t id) { return static_cast<std::uint16_t>(id); });
    file.append(bytes_of(narrowed.data(), narrowed.size()));
    ids = ids.subspan(narrowed.size());
  }
}

void read_back(StagedFile& file, const std::function<void(std::string_view)>& visit) {
  const File written(file.flush());
  Buffer<char> piece;
  for (std::uint64_t at = 0; at < file.size(); at += piece.size()) {
    piece.resize(std::min<std::uint64_t>(kPieceBytes, file.size() - at));
    written.read_at(at, piece);
    visit(as_text(piece));
  }
}

}  // namespace tokenmill
