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

void check_id(std::uint64_t largest, const ShardInfo& info, const OpenShard& shard,
              const Vocabulary& vocabulary) {
  if (largest < vocabulary.size) return;
  shard.bin().check_unchanged();
  const std::string problem =
      "id " + std::to_string(static_cast<std::int64_t>(largest)) + " is not in the vocabulary";
  if (info.folder != nullptr) throw damaged(shard.bin().path(), "it is damaged: " + problem);
  throw file_error(shard.bin().path(),
                   problem + ", so it is damaged or from another tokenizer; write it again");
}

void check_marks(std::span<const std::uint8_t> marks, const RangeReader& mask) {
  if (std::reduce(marks.begin(), marks.end(), std::uint8_t{0}, std::bit_or<std::uint8_t>{}) >
      kTrained) {
    mask.check_unchanged();
    throw damaged(mask.path(), "it is damaged: a token is neither trained nor untrained");
  }
}

BatchBuilder::BatchBuilder(const Run& run)
    : run_(&run), corpus_(&run.corpus()), sampler_(run), stored_(row_capacity(corpus_->options)) {}

TrainingBatch BatchBuilder::build(std::uint64_t first_sample, std::uint64_t samples,
                                  std::shared_ptr<BatchMemory> memory) {
  const std::uint64_t rows = corpus_->rows_a_sample * samples;
  RowWriter writer = begin(rows, std::move(memory));
  const auto locate = [&](std::uint64_t row, std::vector<Piece>& pieces) {
    sampler_.locate_row(first_sample, samples, row, pieces);
  };
  read_rows(rows, locate, writer);
  return finish(writer);
}

TrainingBatch BatchBuilder::build(const StoredBatch& stored, std::shared_ptr<BatchMemory> memory) {
  RowWriter writer = begin(stored.rows.size(), std::move(memory));
  add_rows(stored, writer);
  return finish(writer);
}

TrainingBatch BatchBuilder::describe(std::uint64_t first_sample, std::uint64_t samples,
                                     std::shared_ptr<BatchMemory> memory) {
  const std::uint64_t rows = corpus_->rows_a_sample * samples;
  NarrowRows& narrow = *memory->narrow;
  RowWriter writer = begin(rows, std::move(memory));
  for (std::uint64_t row = 0; row < rows; ++row) {
    sampler_.locate_row(first_sample, samples, row, pieces_);
    starts_.clear();
    for (const Piece& piece : pieces_) {
      const OpenShard& shard = open(piece);
      // With no index, only the tokens tell where documents start.
      if (piece.shard->layout.division == Division::kMarker && needs_starts_in(piece)) {
        shard.read(piece.tokens, stored_.data());
      }
      writer.count_truncated(piece.truncated_tokens);
      add_starts(piece, shard, stored_.data(), writer.filled());
      narrow.add_unread(*piece.shard, shard.bytes_of(piece.tokens).begin, piece.tokens.length);
      if (corpus_->options.fields.labels && shard.mask() != nullptr) {
        writer.mask_labels(checked_marks(piece, *shard.mask(), nullptr));
      }
    }
    writer.end_row(starts_);
  }
  return finish(writer);
}

void BatchBuilder::record(const ReadAhead::FirstSample& sample, std::uint64_t count,
                          RowTape& tape) {
  read_.clear();
  if (corpus_->mode.is_queued()) {
    ReadAhead reads(*run_, sample, 1, count);
    for (std::uint64_t i = 0; i < count; ++i) add_rows(reads.take(i), tape);
  } else {
    const std::uint64_t sides = corpus_->rows_a_sample;
    const auto locate = [&](std::uint64_t row, std::vector<Piece>& pieces) {
      sampler_.locate(sample(row / sides), row % sides, pieces);
    };
    read_rows(sides * count, locate, tape);
  }
  check_shards_read();
}

template <typename Locate, typename Writer>
void BatchBuilder::read_rows(std::uint64_t rows, const Locate& locate, Writer& writer) {
  const MappedReads mapped_reads;
  locate(0, next_pieces_);
  for (std::uint64_t row = 0; row < rows; ++row) {
    pieces_.swap(next_pieces_);
    // The next row comes from memory while this one is written.
    if (row + 1 < rows) {
      locate(row + 1, next_pieces_);
      if (!next_pieces_.empty()) {
        const Piece& next = next_pieces_[0];
        open_shard(*next.shard, next.part)->prefetch(next.tokens);
      }
    }
    starts_.clear();
    for (const Piece& piece : pieces_) {
      const OpenShard& shard = open(piece);
      shard.read(piece.tokens, stored_.data());
      add_piece(piece, shard, stored_.data(), nullptr, writer);
    }
    writer.end_row(starts_);
  }
}

template <typename Writer>
void BatchBuilder::add_rows(const StoredBatch& stored, Writer& writer) {
  const char* const bytes = stored.bytes.data();
  for (const std::vector<StoredBatch::Part>& row : stored.rows) {
    starts_.clear();
    for (const auto& [piece, tokens_at, marks_at] : row) {
      add_piece(piece, open(piece), bytes + tokens_at, bytes + marks_at, writer);
    }
    writer.end_row(starts_);
  }
}

RowWriter BatchBuilder::begin(std::uint64_t rows, std::shared_ptr<BatchMemory> memory) {
  read_.clear();
  return {corpus_->options, rows, corpus_->vocabulary.padding, std::move(memory)};
}

TrainingBatch BatchBuilder::finish(RowWriter& writer) {
  check_shards_read();
  return writer.finish();
}

const OpenShard& BatchBuilder::open(const Piece& piece) {
  std::shared_ptr<const OpenShard> opened = open_shard(*piece.shard, piece.part);
  const OpenShard& shard = *opened;
  if (std::ranges::find(read_, opened) == read_.end()) {
    if (read_.size() == kMostUnchecked) check_shards_read();
    read_.push_back(std::move(opened));
  }
  return shard;
}

template <typename Writer>
void BatchBuilder::add_piece(const Piece& piece, const OpenShard& shard, const void* tokens,
                             const char* marks, Writer& writer) {
  writer.count_truncated(piece.truncated_tokens);
  add_starts(piece, shard, tokens, writer.filled());
  const std::uint64_t largest =
      writer.add_tokens(tokens, piece.shard->layout.type, piece.tokens.length);
  if (corpus_->options.fields.labels && shard.mask() != nullptr) {
    writer.mask_labels(checked_marks(piece, *shard.mask(), marks));
  }
  check_id(largest, *piece.shard, shard, corpus_->vocabulary);
}

bool BatchBuilder::needs_starts_in(const Piece& piece) const {
  const auto [labels, position_ids, cu_seqlens] = corpus_->options.fields;
  return !piece.one_document && (labels || position_ids || cu_seqlens);
}

void BatchBuilder::add_starts(const Piece& piece, const OpenShard& shard, const void* tokens,
                              std::uint64_t at) {
  starts_.push_back(at);
  if (!needs_starts_in(piece)) return;
  const std::size_t known = starts_.size();
  shard.find(piece.tokens, tokens, starts_, scratch_);
  for (std::uint64_t& start : std::span(starts_).subspan(known)) start += at - piece.tokens.begin;
}

std::span<const std::uint8_t> BatchBuilder::checked_marks(const Piece& piece,
                                                          const RangeReader& mask,
                                                          const char* marks) {
  if (marks != nullptr) {
    marks_.assign(marks, marks + piece.tokens.length);
  } else {
    marks_.resize(piece.tokens.length);
    mask.read_values(piece.tokens.begin, std::span(marks_));
  }
  if (corpus_->rows_a_sample == 2 && marks_[0] == kStartsRejected) marks_[0] = kUntrained;
  check_marks(marks_, mask);
  return marks_;
}

void BatchBuilder::check_shards_read() {
  for (const auto& shard : read_) shard->check_unchanged();
  read_.clear();
}

}  // namespace tokenmill::loader
