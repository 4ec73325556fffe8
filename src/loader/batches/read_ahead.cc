#include "loader/batches/read_ahead.h"

#include <algorithm>
#include <utility>

#include "loader/data/shard_cache.h"
#include "loader/order/permutation.h"
#include "loader/remote/waiting.h"

namespace tokenmill::loader {
namespace {

constexpr std::size_t kDepth = 128;

// Each read in flight may keep a shard open that the cache has let go of.
std::size_t queue_depth() {
  return std::clamp<std::size_t>(most_file_handles() / OpenShard::kMostFileHandles, 2, kDepth);
}

}  // namespace

ReadAhead::ReadAhead(const Run& run, FirstSample first_sample, std::uint64_t samples,
                     std::uint64_t count)
    : corpus_(&run.corpus()),
      first_sample_(std::move(first_sample)),
      samples_(samples),
      count_(count),
      sampler_(run),
      queue_(new_read_queue(corpus_->mode, queue_depth())) {}

StoredBatch ReadAhead::take(std::uint64_t number) {
  const auto lock = Waiting::lock(mutex_);
  if (count_ == 0) next_ = number;
  while (next_ <= number) plan(next_++);
  Planned& wanted = planned_.at(number);
  planned_reads_ -= wanted.reads;
  // The bound is on reads not yet taken, so a slow one doesn't let the others pile up.
  while (next_ < count_ && planned_reads_ < queue_->depth() && is_at_hand(next_)) plan(next_++);
  for (fill_queue(); wanted.unfinished != 0; fill_queue()) {
    const ReadQueue::Done done = queue_->finish();
    end(in_flight_.extract(done.tag).mapped(), done.failure);
  }
  queue_->submit();
  Planned taken = std::move(planned_.extract(number).mapped());
  if (taken.failure) std::rethrow_exception(taken.failure);
  return std::move(taken.batch);
}

bool ReadAhead::is_at_hand(std::uint64_t number) const {
  return !corpus_->cache || first_sample_(number) + samples_ <= corpus_->cache->horizon();
}

void ReadAhead::plan(std::uint64_t number) {
  Planned& planned = planned_[number];
  const auto has_marks = [this](const Piece& piece) {
    return corpus_->options.fields.labels && piece.shard->has_mask();
  };
  try {
    std::size_t bytes = 0;
    const auto reserve = [&bytes](std::size_t more) {
      return std::exchange(bytes, bytes + (divide_up(more, 8) * 8));
    };
    std::vector<Piece> pieces;
    planned.batch.rows.resize(corpus_->rows_a_sample * samples_);
    for (std::size_t row = 0; row < planned.batch.rows.size(); ++row) {
      sampler_.locate_row(first_sample_(number), samples_, row, pieces);
      for (const Piece& piece : pieces) {
        planned.batch.rows[row].push_back(
            {piece, reserve(piece.tokens.length * piece.shard->layout.token_bytes()),
             reserve(has_marks(piece) ? piece.tokens.length : 0)});
      }
    }
    planned.batch.bytes.resize(bytes);
  } catch (...) {
    planned.batch.rows.clear();
    planned.failure = std::current_exception();
  }
  const std::size_t before = waiting_.size();
  for (const std::vector<StoredBatch::Part>& row : planned.batch.rows) {
    for (const StoredBatch::Part& part : row) {
      waiting_.push_back({&planned, &part, false});
      if (has_marks(part.piece)) waiting_.push_back({&planned, &part, true});
    }
  }
  planned.unfinished = waiting_.size() - before;
  planned.reads = std::max<std::size_t>(planned.unfinished, 1);
  planned_reads_ += planned.reads;
}

void ReadAhead::fill_queue() {
  for (; !waiting_.empty() && in_flight_.size() < queue_->depth(); waiting_.pop_front()) {
    const Read& read = waiting_.front();
    try {
      if (read.planned->failure) {
        end(read, nullptr);
      } else {
        start(read);
      }
    } catch (...) {
      in_flight_.erase(started_);
      end(read, std::current_exception());
    }
  }
}

void ReadAhead::start(Read read) {
  const Piece& piece = read.part->piece;
  read.shard = open_shard(*piece.shard, piece.part);
  const Read& held = in_flight_[started_] = std::move(read);
  char* const bytes = held.planned->batch.bytes.data();
  if (held.of_marks) {
    queue_->start(*held.shard->mask(), piece.tokens.begin,
                  {bytes + held.part->marks_at, piece.tokens.length}, started_);
  } else {
    const Extent stored = held.shard->bytes_of(piece.tokens);
    queue_->start(held.shard->bin(), stored.begin, {bytes + held.part->tokens_at, stored.length},
                  started_);
    const DocumentIndex* const index = held.shard->index();
    if (index != nullptr && !piece.one_document) index->request(piece.tokens.begin);
  }
  ++started_;
}

void ReadAhead::end(const Read& read, std::exception_ptr failure) {
  --read.planned->unfinished;
  try {
    // By the time that the batch is built, a damaged copy may have given way to a sound one.
    if (read.shard && read.part->piece.shard->is_remote()) read.shard->check_unchanged();
  } catch (...) {
    failure = std::current_exception();
  }
  if (!read.planned->failure) read.planned->failure = std::move(failure);
}

}  // namespace tokenmill::loader
