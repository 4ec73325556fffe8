#include "loader/data/shard_cache.h"

#include <pthread.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <list>
#include <mutex>
#include <unordered_map>

#include "loader/per_process.h"

namespace tokenmill::loader {
namespace {

constexpr std::int64_t kTableBytes = std::int64_t{32} << 20;

class ShardCache {
 public:
  std::shared_ptr<const OpenShard> open(const ShardInfo& info, ShardPart part) {
    {
      const std::scoped_lock lock(mutex_);
      if (const auto found = places_.find(&info); found != places_.end()) {
        recent_.splice(recent_.begin(), recent_, found->second);
        return found->second->shard;
      }
    }
    if (info.is_remote() && part != ShardPart::kWhole) {
      return std::make_shared<const OpenShard>(info, budget_, part);
    }
    if (info.is_remote()) watch_forks();
    // Slow storage must not hold up the other threads, so files open and close outside the lock.
    auto shard = std::make_shared<const OpenShard>(info, budget_, ShardPart::kWhole);
    const std::size_t most = most_file_handles();
    std::list<Entry> closing;
    const std::scoped_lock lock(mutex_);
    if (places_.contains(&info)) return shard;
    recent_.push_front({&info, shard});
    places_[&info] = recent_.begin();
    file_handles_ += shard->file_handles();
    while (file_handles_ > most) move_out(std::prev(recent_.end()), closing);
    return shard;
  }

  void close(std::span<const ShardInfo> infos) {
    std::list<Entry> closing;
    const std::scoped_lock lock(mutex_);
    for (const ShardInfo& info : infos) {
      if (const auto found = places_.find(&info); found != places_.end())
        move_out(found->second, closing);
    }
  }

  void close_evicted() {
    std::list<Entry> closing;
    const std::scoped_lock lock(mutex_);
    for (auto at = recent_.begin(); at != recent_.end();) {
      const auto entry = at++;
      if (entry->shard->is_evicted()) move_out(entry, closing);
    }
  }

 private:
  struct Entry {
    const ShardInfo* info;
    std::shared_ptr<const OpenShard> shard;
  };

  // A forked child makes a cache of its own, and would keep evicted files on the disk with this
  // one.
  static void watch_forks() {
    static std::atomic<bool> is_watching = false;
    static thread_local ShardCache* forking = nullptr;
    if (is_watching.exchange(true)) return;
    ::pthread_atfork(
        [] {
          forking = &of_this_process<ShardCache>();
          forking->mutex_.lock();
        },
        [] { forking->mutex_.unlock(); },
        [] {
          forking->recent_.remove_if([](const Entry& entry) { return entry.info->is_remote(); });
          forking->mutex_.unlock();
        });
  }

  void move_out(std::list<Entry>::iterator entry, std::list<Entry>& closing) {
    file_handles_ -= entry->shard->file_handles();
    places_.erase(entry->info);
    closing.splice(closing.end(), recent_, entry);
  }

  TableBudget budget_ = kTableBytes;
  std::mutex mutex_;
  std::list<Entry> recent_;
  std::size_t file_handles_ = 0;  // Of those.
  std::unordered_map<const ShardInfo*, std::list<Entry>::iterator> places_;
};

}  // namespace

std::size_t most_file_handles() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  return std::clamp<rlim_t>(limit.rlim_cur / 4, OpenShard::kMostFileHandles, 32768);
}

std::shared_ptr<const OpenShard> open_shard(const ShardInfo& info, ShardPart part) {
  return of_this_process<ShardCache>().open(info, part);
}

void close_shards(std::span<const ShardInfo> infos) { of_this_process<ShardCache>().close(infos); }

void close_evicted_shards() { of_this_process<ShardCache>().close_evicted(); }

}  // namespace tokenmill::loader
