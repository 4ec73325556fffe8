#include "loader/data/conversation_rows.h"

#include <algorithm>
#include <string>

#include "base/checksum.h"
#include "base/quoting.h"
#include "formats/shards/marks.h"
#include "loader/data/shard_cache.h"

namespace tokenmill::loader {
namespace {

// Finds where the rejected side of each of a shard's pairs starts. They must be asked for in order.
class PairSplitter {
 public:
  PairSplitter(const OpenShard& shard, const std::function<void()>& poll)
      : mask_(shard.mask()), poll_(&poll) {}

  Pair split(Extent document) {
    const std::uint64_t end = document.begin + document.length;
    while (read_ < end) read_more(document.begin);
    const std::string_view marks =
        std::string_view(marks_).substr(marks_.size() - (read_ - document.begin), document.length);
    const std::size_t at = marks.find(char{kStartsRejected});
    if (at == std::string_view::npos || at < 2 || marks.size() - at < 2) throw_damaged();
    return {{document.begin, at}, {document.begin + at, document.length - at}};
  }

  // The index outlives this process, so damage must not get into it.
  void check_all_read(const FileSummary& listed) const {
    if (checksum_.hex() != listed.checksum) throw_damaged();
  }

 private:
  void read_more(std::uint64_t keep_from) {
    (*poll_)();
    marks_.erase(0, marks_.size() - (read_ - keep_from));
    const std::size_t kept = marks_.size();
    const std::uint64_t more = std::min(std::uint64_t{1} << 20, mask_->size() - read_);
    marks_.resize(kept + more);
    mask_->read_at(read_, std::span(marks_).subspan(kept));
    checksum_.add(std::string_view(marks_).substr(kept));
    read_ += more;
  }

  [[noreturn]] void throw_damaged() const {
    mask_->check_unchanged();
    throw damaged(mask_->path(), "it is damaged: its pairs are not those that were written");
  }

  const RangeReader* mask_;
  const std::function<void()>* poll_;
  std::string marks_;  // Those just before `read_`.
  std::uint64_t read_ = 0;
  Checksum checksum_;
};

// Gathers the conversations that fit, and hands them on as rows.
class RowMaker {
 public:
  RowMaker(Packing packing, std::uint64_t capacity, std::size_t sides, const AddRows& add_rows)
      : packing_(packing), capacity_(capacity), sides_(sides), add_rows_(&add_rows) {}

  // The extents count from the start of the current shard.
  void add(std::initializer_list<Extent> sides) {
    const std::uint64_t length = std::ranges::max_element(sides, {}, &Extent::length)->length;
    if (length > capacity_) {
      ++too_long_.documents;
      too_long_.longest = std::max(too_long_.longest, length);
      return;
    }
    if (gathered_.empty()) first_shard_ = shard_;
    for (const Extent side : sides) gathered_.push_back({shard_start_ + side.begin, side.length});
    if (gathered_.size() == sides_ * kPackedTogether) flush();
  }

  void end_shard(std::uint64_t tokens) {
    if (packing_ == Packing::kPad) flush();
    ++shard_;
    shard_start_ += tokens;
  }

  TooLong finish() {
    flush();
    return too_long_;
  }

 private:
  void flush() {
    if (gathered_.empty()) return;
    (*add_rows_)(first_shard_, rows());
    gathered_.clear();
  }

  [[nodiscard]] PackedRows rows() const {
    if (packing_ == Packing::kPad) return unpacked(gathered_, sides_);
    return sides_ == 1 ? best_fit(gathered_, capacity_) : best_fit_pairs(gathered_, capacity_);
  }

  Packing packing_;
  std::uint64_t capacity_;
  std::size_t sides_;
  const AddRows* add_rows_;
  std::uint64_t shard_ = 0;
  std::uint64_t shard_start_ = 0;
  std::uint64_t first_shard_ = 0;  // Of `gathered_`.
  std::vector<Extent> gathered_;
  TooLong too_long_;
};

}  // namespace

TooLong conversation_rows(const Source& source, Packing packing, std::uint64_t capacity,
                          const AddRows& add_rows, const std::function<void()>& poll) {
  const bool has_pairs = source.training() == Training::kDpo;
  RowMaker maker(packing, capacity, has_pairs ? 2 : 1, add_rows);
  for (const ShardInfo& info : source.shards) {
    const std::shared_ptr<const OpenShard> shard = open_shard(info, ShardPart::kDocuments);
    PairSplitter splitter(*shard, poll);
    const auto add = [&](std::span<const Extent> documents) {
      for (const Extent document : documents) {
        if (has_pairs) {
          const auto [chosen, rejected] = splitter.split(document);
          maker.add({chosen, rejected});
        } else {
          maker.add({document});
        }
      }
    };
    shard->for_documents(add, poll);
    if (has_pairs) splitter.check_all_read(*info.listed->file(kMaskExtension));
    maker.end_shard(info.layout.tokens);
  }
  return maker.finish();
}

}  // namespace tokenmill::loader
