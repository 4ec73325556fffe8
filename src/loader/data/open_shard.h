#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "loader/data/document_index.h"
#include "loader/data/source.h"
#include "loader/order/best_fit.h"

namespace tokenmill::loader {

// A shard's files, checked against what the source says of them. Any number of threads may use
// one. Failures throw Error.
class OpenShard {
 public:
  static constexpr std::size_t kMostFileHandles = 5;

  // `info` and `budget` must outlive this. With ShardPart::kDocuments, only for_documents() and a
  // pair's mask() may be used.
  OpenShard(const ShardInfo& info, TableBudget& budget, ShardPart part);

  [[nodiscard]] const RangeReader& bin() const { return *bin_; }
  // Null with Division::kMarker, and ShardPart::kHead.
  [[nodiscard]] const DocumentIndex* index() const { return index_.get(); }

  // Null unless it is for fine-tuning.
  [[nodiscard]] const RangeReader* mask() const { return mask_.get(); }
  [[nodiscard]] std::size_t file_handles() const {
    return 1 + ((mask_ ? 2 : 1) * (info_->mode.is_queued() ? 2 : 1));
  }
  // Whether it is remote, and the cache has evicted a file of it.
  [[nodiscard]] bool is_evicted() const;

  // Where these tokens lie in bin().
  [[nodiscard]] Extent bytes_of(Extent tokens) const;

  // The tokens as stored. Call check_unchanged() before trusting them, or what mask() gave.
  void read(Extent tokens, void* out) const;
  void check_unchanged() const;
  // A hint that read() and find() come next.
  void prefetch(Extent tokens) const;

  // As DocumentIndex::find(), for any division. `stored` is what read() gave for `tokens`.
  std::optional<std::uint64_t> find(Extent tokens, const void* stored,
                                    std::vector<std::uint64_t>& later,
                                    std::vector<std::uint64_t>& scratch) const;

  // Gives all the documents in order, kPackedTogether at a time. Calls `poll` between reads.
  void for_documents(const std::function<void(std::span<const Extent>)>& visit,
                     const std::function<void()>& poll) const;

 private:
  const ShardInfo* info_;
  std::unique_ptr<RangeReader> bin_;
  std::unique_ptr<RangeReader> mask_;
  std::unique_ptr<RangeReader> index_file_;
  std::unique_ptr<DocumentIndex> index_;
  std::vector<std::uint64_t> head_ends_;
};

// Throws Error if `prepare` has run there again.
void check_not_rewritten(const PreparedFolder& folder);

}  // namespace tokenmill::loader
