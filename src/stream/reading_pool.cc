#include "stream/reading_pool.h"

#include <algorithm>
#include <chrono>
#include <deque>
#include <utility>

namespace tokenmill::stream {
namespace {

constexpr auto kTick = std::chrono::milliseconds(100);

// No more is read of a feed past this, so that a run of huge documents is not held many times over.
constexpr std::size_t kMostBytesAhead = std::size_t{8} << 20;

}  // namespace

// A source or an error may hold Python objects, whose release takes the GIL. So no feed and no
// portion is let go of under the pool's lock.
struct ReadingPool::Feed {
  struct Slot {
    std::unique_ptr<Portion> portion;  // Null while it is being made.
  };

  OpenShare open;
  std::uint64_t wanted_from = 0;
  std::uint64_t counted = 0;  // The records in the batches that have been parsed,
  unsigned uncounted = 0;     // and how many batches are yet to add theirs.
  std::deque<Slot> slots{};   // In reading order.
  std::size_t bytes = 0;
  bool is_being_read = false;
  bool is_all_read = false;

  [[nodiscard]] bool needs_numbers() const {
    return !open.share->is_whole() || counted < wanted_from;
  }
  [[nodiscard]] bool can_be_read() const {
    return !is_being_read && !is_all_read && (uncounted == 0 || !needs_numbers());
  }
};

ReadingPool::ReadingPool(const Course& course)
    : course_(&course), own_maker_(course, table_bytes_) {
  try {
    while (threads_.size() + 1 < course.options.batches.threads) {
      threads_.emplace_back([this] { work(); });
    }
  } catch (...) {
    stop();
    throw;
  }
}

ReadingPool::~ReadingPool() { stop(); }

void ReadingPool::stop() {
  {
    const Lock lock(mutex_);
    stopping_ = true;
  }
  has_work_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

std::shared_ptr<ReadingPool::Feed> ReadingPool::open(const Share& share,
                                                     std::uint64_t wanted_from) {
  auto feed = std::make_shared<Feed>(Feed{.open = {.share = &share}, .wanted_from = wanted_from});
  const Lock lock(mutex_);
  feeds_.push_back(feed);
  has_work_.notify_one();
  return feed;
}

void ReadingPool::close(const std::shared_ptr<Feed>& feed) {
  const Lock lock(mutex_);
  std::erase(feeds_, feed);
}

void ReadingPool::want_from(Feed& feed, std::uint64_t record) {
  const Lock lock(mutex_);
  feed.wanted_from = record;
}

std::unique_ptr<Portion> ReadingPool::take(const std::shared_ptr<Feed>& feed, const Poll& poll) {
  for (;;) {
    poll();
    Lock lock(mutex_);
    if (!feed->slots.empty() && feed->slots.front().portion) {
      std::unique_ptr<Portion> portion = std::move(feed->slots.front().portion);
      feed->slots.pop_front();
      feed->bytes -= portion->tokens.ids.size();
      has_work_.notify_one();
      return portion;
    }
    if (auto next = feed->slots.empty() && feed->can_be_read() ? feed : neediest()) {
      make_portion(std::move(next), own_maker_, lock);
    } else {
      has_news_.wait_for(lock, kTick);
    }
  }
}

// Of the first window of feeds that have more to read, the one that is least ahead.
std::shared_ptr<ReadingPool::Feed> ReadingPool::neediest() const {
  const LoaderOptions& options = course_->options.batches;
  std::size_t unread = 0;
  const std::shared_ptr<Feed>* best = nullptr;
  for (auto feed = feeds_.begin(); feed != feeds_.end() && unread < options.window; ++feed) {
    if ((*feed)->is_all_read) continue;
    ++unread;
    if (!(*feed)->can_be_read() || (*feed)->bytes >= kMostBytesAhead) continue;
    if (best == nullptr || (*feed)->slots.size() < (*best)->slots.size()) best = &*feed;
  }
  // Enough for all threads to go on while the caller packs a chunk.
  const bool has_room =
      best != nullptr && (*best)->slots.size() < 2 + (4 * options.threads / unread);
  return has_room ? *best : nullptr;
}

void ReadingPool::make_portion(std::shared_ptr<Feed> feed, PortionMaker& maker, Lock& lock) {
  auto portion = std::make_unique<Portion>();
  std::optional<PortionMaker::Choice> choice;
  if (feed->needs_numbers()) choice = {.first = feed->counted, .wanted_from = feed->wanted_from};
  Feed::Slot& slot = feed->slots.emplace_back();
  const Share& share = *feed->open.share;
  feed->is_being_read = true;
  if (!choice) ++feed->uncounted;
  lock.unlock();
  maker.read(feed->open, choice, *portion);

  lock.lock();
  feed->is_being_read = false;
  feed->is_all_read |= portion->is_last;
  if (choice) feed->counted += portion->all_records;
  has_work_.notify_one();
  has_news_.notify_one();
  lock.unlock();
  maker.process(share, *portion);

  lock.lock();
  if (!choice) {
    --feed->uncounted;
    feed->counted += portion->all_records;
  }
  feed->is_all_read |= portion->is_last;
  feed->bytes += portion->tokens.ids.size();
  slot.portion = std::move(portion);
  has_news_.notify_one();
  lock.unlock();
  feed.reset();
  lock.lock();
}

void ReadingPool::work() {
  PortionMaker maker(*course_, table_bytes_);
  Lock lock(mutex_);
  while (!stopping_) {
    if (std::shared_ptr<Feed> feed = neediest()) {
      make_portion(std::move(feed), maker, lock);
    } else {
      has_work_.wait(lock);
    }
  }
}

}  // namespace tokenmill::stream
