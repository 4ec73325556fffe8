#include "formats/shards/flat_shard.h"

#include "base/quoting.h"
#include "formats/megatron.h"
#include "formats/shards/llmc.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

fs::path with(fs::path stem, std::string_view extension) { return stem += extension; }

}  // namespace

std::unique_ptr<TokenIndex> token_index(const ShardKind& kind, const fs::path& path,
                                        std::string_view stored, unsigned token_bytes,
                                        std::uint64_t documents, std::uint64_t bin_bytes) {
  if (kind == kLlmcShard) {
    return std::make_unique<LlmcIndex>(path, stored, token_bytes, documents, bin_bytes);
  }
  return std::make_unique<MegatronIndex>(path, stored, token_bytes, documents, bin_bytes);
}

FlatShard::FlatShard(const ShardKind& kind, const fs::path& stem, unsigned token_bytes,
                     std::uint64_t documents)
    : tokens_(with(stem, kind.data)),
      index_file_(with(stem, kind.index)),
      index_(token_index(kind, with(stem, kind.index), index_file_.bytes(), token_bytes, documents,
                         tokens_.bytes().size())) {
  const std::uint64_t tokens = (tokens_.bytes().size() - kind.header_bytes) / token_bytes;
  if (kind == kLlmcShard && !tokens_.bytes().starts_with(llmc_header(token_bytes, tokens))) {
    throw damaged(with(stem, kind.data), "its header is damaged");
  }
}

std::string_view FlatShard::document(std::uint64_t index) const {
  const auto [begin, bytes] = index_->extent(index);
  return tokens_.bytes().substr(begin, bytes);
}

}  // namespace tokenmill
