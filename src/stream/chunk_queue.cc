#include "stream/chunk_queue.h"

#include <chrono>
#include <utility>

namespace tokenmill::stream {
namespace {

constexpr auto kTick = std::chrono::milliseconds(50);

}  // namespace

// A failure may hold a Python object, whose release takes the GIL. So each outcome is declared
// before the lock, and ends after it.

ChunkQueue::ChunkQueue(std::unique_ptr<ChunkSource> source)
    : source_(std::move(source)), thread_([this] { work(); }) {}

ChunkQueue::~ChunkQueue() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
    ++request_;
  }
  changed_.notify_all();
  thread_.join();
}

void ChunkQueue::ask_for(const Cursor& cursor) {
  std::optional<Outcome> unwanted;
  const std::scoped_lock lock(mutex_);
  unwanted.swap(outcome_);
  wanted_ = cursor;
  ++request_;
  is_asked_ = true;
  changed_.notify_all();
}

Chunk ChunkQueue::take(const Poll& poll) {
  std::optional<Outcome> outcome;
  while (!outcome) {
    poll();
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, kTick, [this] { return outcome_.has_value(); });
    outcome.swap(outcome_);
  }
  is_asked_ = false;
  if (outcome->failure) std::rethrow_exception(outcome->failure);
  return std::move(outcome->chunk);
}

void ChunkQueue::work() {
  for (;;) {
    std::optional<Outcome> outcome;
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return stopping_ || wanted_; });
    if (stopping_ || !wanted_) return;
    const Cursor cursor = std::move(*wanted_);
    wanted_.reset();
    const std::uint64_t request = request_;
    lock.unlock();
    outcome = make(cursor, request);
    lock.lock();
    if (request == request_) outcome.swap(outcome_);
    changed_.notify_all();
  }
}

ChunkQueue::Outcome ChunkQueue::make(const Cursor& cursor, std::uint64_t request) {
  Outcome outcome;
  try {
    outcome.chunk = source_->chunk_at(cursor, [&] {
      const std::scoped_lock lock(mutex_);
      if (request != request_) throw Error("the chunk is no longer wanted");
    });
  } catch (...) {
    outcome.failure = std::current_exception();
  }
  return outcome;
}

}  // namespace tokenmill::stream
