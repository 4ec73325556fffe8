#include "loader/batches/batch_builder.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "base/quoting.h"
#include "loader/data/guarded_mapping.h"
#include "loader/data/shard_cache.h"

namespace tokenmill::loader {
namespace {

// They hold file handles beyond the cache's.
constexpr std::size_t kMostUnchecked = 4;

}  // namespace

BatchBuilder::BatchBuilder(const Run& run)
    : corpus_(&run.corpus()), sampler_(run), stored_(row_capacity(corpus_->options)) {}

TrainingBatch BatchBuilder::build(std::uint64_t first_sample, std::uint64_t samples,
                                  std::shared_ptr<BatchMemory> memory) {
  const std::uint64_t rows = corpus_->rows_a_sample * samples;
  // All the chosen rows come before the rejected ones.
  const auto locate = [&](std::uint64_t row) {
    const bool is_rejected = row >= samples;
    sampler_.locate(first_sample + row - (is_rejected ? samples : 0), is_rejected ? 1 : 0,
                    next_pieces_);
  };
  RowWriter writer(corpus_->options, rows, corpus_->vocabulary.padding, std::move(memory));
  read_.clear();
  const MappedReads mapped_reads;
  std::uint64_t truncated_tokens = 0;
  locate(0);
  for (std::uint64_t row = 0; row < rows; ++row) {
    pieces_.swap(next_pieces_);
    // The next row comes from memory while this one is written.
    if (row + 1 < rows) {
      locate(row + 1);
      if (!next_pieces_.empty())
        open_shard(*next_pieces_[0].shard)->prefetch(next_pieces_[0].tokens);
    }
    starts_.clear();
    for (const Piece& piece : pieces_) {
      add_piece(piece, writer);
      truncated_tokens += piece.truncated_tokens;
    }
    writer.end_row(starts_);
  }
  check_shards_read();
  TrainingBatch batch = writer.finish();
  batch.truncated_tokens = truncated_tokens;
  return batch;
}

void BatchBuilder::add_piece(const Piece& piece, RowWriter& writer) {
  std::shared_ptr<const OpenShard> opened = open_shard(*piece.shard);
  const OpenShard& shard = *opened;
  if (std::ranges::find(read_, opened) == read_.end()) {
    if (read_.size() == kMostUnchecked) check_shards_read();
    read_.push_back(std::move(opened));
  }
  shard.read(piece.tokens, stored_.data());

  const std::uint64_t at = writer.filled();
  starts_.push_back(at);
  const auto [labels, position_ids, cu_seqlens] = corpus_->options.fields;
  if (!piece.one_document && (labels || position_ids || cu_seqlens)) {
    const std::size_t known = starts_.size();
    shard.find(piece.tokens, stored_.data(), starts_, scratch_);
    for (std::uint64_t& start : std::span(starts_).subspan(known)) start += at - piece.tokens.begin;
  }

  const std::uint64_t largest =
      writer.add_tokens(stored_.data(), piece.shard->layout.type, piece.tokens.length);
  if (labels && shard.mask() != nullptr) add_marks(piece, *shard.mask(), writer);
  if (largest < corpus_->vocabulary.size) return;
  shard.bin().check_unchanged();
  const std::string problem =
      "id " + std::to_string(static_cast<std::int64_t>(largest)) + " is not in the vocabulary";
  if (piece.shard->folder != nullptr)
    throw damaged(shard.bin().path(), "it is damaged: " + problem);
  throw file_error(shard.bin().path(),
                   problem + ", so it is damaged or from another tokenizer; write it again");
}

void BatchBuilder::add_marks(const Piece& piece, const RangeReader& mask, RowWriter& writer) {
  marks_.resize(piece.tokens.length);
  mask.read_values(piece.tokens.begin, std::span(marks_));
  if (corpus_->rows_a_sample == 2 && marks_[0] == kStartsRejected) marks_[0] = kUntrained;
  if (std::reduce(marks_.begin(), marks_.end(), std::uint8_t{0}, std::bit_or<std::uint8_t>{}) >
      kTrained) {
    mask.check_unchanged();
    throw damaged(mask.path(), "it is damaged: a token is neither trained nor untrained");
  }
  writer.mask_labels(marks_);
}

void BatchBuilder::check_shards_read() {
  for (const auto& shard : read_) shard->check_unchanged();
  read_.clear();
}

}  // namespace tokenmill::loader
