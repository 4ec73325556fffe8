#include "formats/shards/flat_shard.h"

#include <optional>

#include "base/bytes.h"
#include "base/quoting.h"
#include "formats/shards/llmc.h"
#include "formats/shards/marks.h"
#include "formats/shards/megatron.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

fs::path with(fs::path stem, std::string_view extension) { return stem += extension; }

class FlatReader final : public ShardReader {
 public:
  FlatReader(const ShardKind& kind, const fs::path& stem, unsigned token_bytes,
             std::uint64_t documents, bool has_marks)
      : shard_(kind, stem, token_bytes, documents),
        file_(with(stem, kind.data)),
        token_bytes_(token_bytes),
        documents_(documents) {
    shard_.index().check();
    file_.take(kind.header_bytes);
    if (has_marks) mask_.emplace(with(stem, kMaskExtension));
  }

  void read(Batch& batch) override {
    Buffer<std::uint32_t>& ids = batch.tokens.values;
    for (; next_ < documents_ && ids.size() * token_bytes_ < kBatchBytes; ++next_) {
      const std::string_view stored = file_.take(shard_.index().extent(next_).bytes);
      token_bytes_ == 2 ? widen<std::uint16_t>(stored, ids) : widen<std::uint32_t>(stored, ids);
      batch.tokens.end_row();
      batch.rows.emplace_back();
    }
    if (!mask_) return;
    const std::string_view marks = mask_->take(ids.size());
    if (marks.size() != ids.size()) throw damaged(mask_->path(), "it is cut short");
    batch.marks.append(as_marks(marks));
  }

 private:
  template <typename T>
  static void widen(std::string_view stored, Buffer<std::uint32_t>& ids) {
    const std::size_t count = stored.size() / sizeof(T);
    std::uint32_t* const out = ids.room_for(count);
    for (std::size_t i = 0; i < count; ++i) out[i] = number_at<T>(stored, i * sizeof(T));
    ids.set_end(out + count);
  }

  FlatShard shard_;  // Only for its index: mapped tokens would count as the process's memory.
  ForwardFile file_;
  std::optional<ForwardFile> mask_;
  unsigned token_bytes_;
  std::uint64_t documents_;
  std::uint64_t next_ = 0;
};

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

std::unique_ptr<ShardReader> flat_shard_reader(const ShardKind& kind, const fs::path& stem,
                                               unsigned token_bytes, std::uint64_t documents,
                                               bool has_marks) {
  return std::make_unique<FlatReader>(kind, stem, token_bytes, documents, has_marks);
}

}  // namespace tokenmill
