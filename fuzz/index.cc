#include <string>

#include "formats/origins.h"
#include "formats/shards/flat_shard.h"
#include "fuzz.h"

// The input is four bytes: the kind of file, the number of documents, the size of the tokens or of
// the ids, and the bytes a token or the number of inputs. Then comes an .idx, ids and .origins, or
// an .ends.

namespace tokenmill {
namespace {

void fuzz_index(const ShardKind& kind, std::string_view stored, std::uint64_t documents,
                std::uint64_t bin_bytes, unsigned token_bytes) {
  const auto index = token_index(kind, "fuzzed", stored, token_bytes, documents, bin_bytes);
  std::uint64_t covered = kind.header_bytes;
  for (std::uint64_t i = 0; i < documents; ++i) {
    const auto [begin, bytes] = index->extent(i);
    require(begin <= bin_bytes && bytes <= bin_bytes - begin, "a document is inside the .bin");
    require(begin % token_bytes == 0 && bytes % token_bytes == 0, "its tokens are aligned");
    covered += bytes;
  }
  index->check();
  require(covered == bin_bytes, "a sound index covers the .bin");
}

void fuzz_origins(std::string_view stored, std::uint64_t documents, std::size_t id_bytes,
                  std::uint64_t inputs) {
  const std::string_view ids = stored.substr(0, id_bytes);
  const OriginsTable table("fuzzed", stored.substr(ids.size()), ids, documents, inputs);
  std::string joined;
  for (std::uint64_t i = 0; i < documents; ++i) {
    const StoredOrigin origin = table.origin(i);
    require(origin.input < inputs, "an origin names an input");
    joined += origin.id;
  }
  for (const auto& [input, count] : table.check()) documents -= count;
  require(documents == 0 && joined == ids, "sound origins cover the documents and the ids");
}

}  // namespace

void fuzz(std::string_view input) {
  if (input.size() < 4) return;
  const auto byte = [input](std::size_t i) { return static_cast<std::uint8_t>(input[i]); };
  if (byte(0) % 3 != 1) {
    const ShardKind& kind = byte(0) % 3 == 0 ? kMegatronShard : kLlmcShard;
    fuzz_index(kind, input.substr(4), byte(1), kind.header_bytes + byte(2), byte(3) == 2 ? 2 : 4);
  } else {
    fuzz_origins(input.substr(4), byte(1), byte(2), byte(3));
  }
}

}  // namespace tokenmill
