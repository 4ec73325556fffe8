#include "loader/data/packed_source.h"

#include <algorithm>

#include "base/quoting.h"
#include "loader/data/shard_cache.h"
#include "loader/order/permutation.h"
#include "loader/packing.h"

namespace tokenmill::loader {
namespace {

std::size_t shard_holding(std::span<const std::uint64_t> firsts, std::uint64_t place) {
  return std::ranges::upper_bound(firsts, place) - firsts.begin() - 1;
}

}  // namespace

Packing packing_of(const Source& source, const LoaderOptions& options) {
  const Packing packing = options.packing.value_or(default_packing(source.training()));
  if (source.training() != Training::kDpo || packing != Packing::kConcat) return packing;
  throw UsageError(printable(source.name + R"( holds preference pairs, which packing="concat" )"
                                           R"(would cut apart; pass "pad" or "best_fit")"));
}

PackedSource::Closing::~Closing() { close_shards(source.shards); }

PackedSource::PackedSource(Source source, const LoaderOptions& options, bool reads_heads,
                           const std::function<void()>& poll)
    : source_(std::move(source)),
      packing_(packing_of(source_.source, options)),
      seq_len_(options.seq_len),
      capacity_(row_capacity(options)),
      keeps_tail_(options.shuffle == Shuffle::kNone && !options.drop_last),
      wraps_(options.shuffle != Shuffle::kNone),
      next_shards_part_(reads_heads && source_.source.is_remote() ? ShardPart::kHead
                                                                  : ShardPart::kWhole) {
  const std::vector<ShardInfo>& shards = source_.source.shards;
  for (const ShardInfo& shard : shards) {
    if (shard.layout.tokens >= kEndless - tokens()) {
      throw file_error(source_.source.name, "it counts more tokens than a source can have (2^62)");
    }
    first_tokens_.push_back(tokens() + shard.layout.tokens);
  }

  if (packing_ == Packing::kConcat) {
    // With shifted labels, a row's last token is also the next row's first.
    const std::uint64_t inputs = tokens() - std::min(tokens(), capacity_ - seq_len_);
    const std::uint64_t count = keeps_tail_ ? divide_up(inputs, seq_len_) : inputs / seq_len_;
    for (const std::uint64_t end : std::span(first_tokens_).subspan(1)) {
      first_rows_.push_back(std::min(count, divide_up(end, seq_len_)));
    }
  } else if (packing_ == Packing::kPad && source_.source.training() == Training::kPretrain &&
             std::ranges::none_of(shards, [](const ShardInfo& shard) {
               return shard.layout.division == Division::kMarker;
             })) {
    for (const ShardInfo& shard : shards) first_rows_.push_back(rows() + shard.layout.documents);
  } else {
    index_.emplace(source_.source, packing_, capacity_, options.cache_dir, poll);
    for (const std::uint64_t count : index_->rows_by_shard()) first_rows_.push_back(rows() + count);
  }
}

void PackedSource::pieces(Pick pick, std::size_t side, std::vector<Piece>& out) const {
  if (packing_ == Packing::kConcat) {
    cut(pick, out);
    return;
  }
  if (index_ && source().training() != Training::kPretrain) {
    conversations(index_->extents(pick.row), side, out);
    return;
  }
  const std::size_t number = shard_holding(first_rows_, pick.row);
  const ShardInfo& shard = source().shards[number];
  const auto add = [&](Extent tokens) {
    const std::uint64_t kept = std::min(tokens.length, capacity_);
    if (kept != 0) out.push_back({&shard, {tokens.begin, kept}, true, tokens.length - kept});
  };
  if (index_) {
    std::ranges::for_each(index_->extents(pick.row), add);
    return;
  }
  std::vector<std::uint64_t> scratch;
  const std::shared_ptr<const OpenShard> open = open_shard(shard);
  const auto starts = open->index()->starts(pick.row - first_rows_[number], 1, scratch);
  add({starts[0], starts[1] - starts[0]});
}

std::vector<ShardUse> PackedSource::shards_read_by(std::size_t shard) const {
  const std::vector<ShardInfo>& shards = source().shards;
  if (first_rows_[shard] == first_rows_[shard + 1]) return {};
  std::vector<ShardUse> uses{{&shards[shard]}};
  if (packing_ == Packing::kConcat) {
    std::uint64_t reached = 0;
    const std::size_t ahead = wraps_ ? shards.size() : shards.size() - shard;
    for (std::size_t i = 1; i < ahead && reached < 2 * seq_len_; ++i) {
      uses.push_back({&shards[(shard + i) % shards.size()], next_shards_part_});
      reached += uses.back().shard->layout.tokens;
    }
  } else if (packs_across_shards()) {
    // Its conversations were packed with those up to where the next group starts.
    for (std::size_t next = shard + 1; next < shards.size(); ++next) {
      uses.push_back({&shards[next]});
      if (first_rows_[next] != first_rows_[next + 1]) break;
    }
  }
  return uses;
}

void PackedSource::conversations(std::span<const Extent> extents, std::size_t side,
                                 std::vector<Piece>& out) const {
  const std::size_t sides = sides_of(source().training());
  for (std::size_t i = side; i < extents.size(); i += sides) {
    const auto [begin, length] = extents[i];
    if (length == 0) continue;
    const std::size_t shard = shard_holding(first_tokens_, begin);
    out.push_back({&source().shards[shard], {begin - first_tokens_[shard], length}, true});
  }
}

// The tokens form a ring, so that moving the cuts doesn't change the number of rows.
void PackedSource::cut(Pick pick, std::vector<Piece>& out) const {
  std::uint64_t at = (pick.row * seq_len_) + pick.cut;
  std::uint64_t wanted = keeps_tail_ ? std::min(capacity_, tokens() - at) : capacity_;
  while (wanted != 0) {
    if (at == tokens()) at = 0;
    const std::size_t shard = shard_holding(first_tokens_, at);
    const std::uint64_t length = std::min(wanted, first_tokens_[shard + 1] - at);
    out.push_back({&source().shards[shard], {at - first_tokens_[shard], length}, false});
    // The row belongs to the shard that it starts in before the cut moves it.
    if (next_shards_part_ != ShardPart::kWhole && shard != shard_holding(first_rows_, pick.row)) {
      out.back().part = next_shards_part_;
    }
    at += length;
    wanted -= length;
  }
}

}  // namespace tokenmill::loader
