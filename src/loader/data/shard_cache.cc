#include "loader/data/shard_cache.h"

#include <sys/resource.h>

#include <algorithm>
#include <list>
#include <mutex>
#include <unordered_map>

#include "loader/per_process.h"

namespace tokenmill::loader {
namespace {

constexpr std::int64_t kTableBytes = std::int64_t{32} << 20;

std::size_t most_file_handles() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  return std::clamp<rlim_t>(limit.rlim_cur / 4, 3, 32768);
}

class ShardCache {
 public:
  // A forked child gets a new one. None is ever destroyed, since threads may outlive main().
  static ShardCache& of_this_process() {
    static std::atomic<ShardCache*> current = nullptr;
    ShardCache* cache = current;
    if (cache != nullptr && cache->depth_ == fork_depth()) return *cache;
    auto fresh = std::make_unique<ShardCache>();
    return current.compare_exchange_strong(cache, fresh.get()) ? *fresh.release() : *cache;
  }

  std::shared_ptr<const OpenShard> open(const ShardInfo& info) {
    {
      const std::scoped_lock lock(mutex_);
      if (const auto found = places_.find(&info); found != places_.end()) {
        recent_.splice(recent_.begin(), recent_, found->second);
        return found->second->shard;
      }
    }
    // Slow storage must not hold up the other threads, so files open and close outside the lock.
    auto shard = std::make_shared<const OpenShard>(info, budget_);
    const std::size_t most = most_file_handles();
    std::list<Entry> closing;
    const std::scoped_lock lock(mutex_);
    if (places_.contains(&info)) return shard;
    recent_.push_front({&info, shard});
    places_[&info] = recent_.begin();
    file_handles_ += shard->file_handles();
    while (file_handles_ > most) {
      file_handles_ -= recent_.back().shard->file_handles();
      places_.erase(recent_.back().info);
      closing.splice(closing.end(), recent_, std::prev(recent_.end()));
    }
    return shard;
  }

  void close(std::span<const ShardInfo> infos) {
    const std::scoped_lock lock(mutex_);
    for (const ShardInfo& info : infos) {
      const auto place = places_.extract(&info);
      if (!place) continue;
      file_handles_ -= place.mapped()->shard->file_handles();
      recent_.erase(place.mapped());
    }
  }

 private:
  struct Entry {
    const ShardInfo* info;
    std::shared_ptr<const OpenShard> shard;
  };

  std::uint64_t depth_ = fork_depth();
  TableBudget budget_ = kTableBytes;
  std::mutex mutex_;
  std::list<Entry> recent_;
  std::size_t file_handles_ = 0;  // Of those.
  std::unordered_map<const ShardInfo*, std::list<Entry>::iterator> places_;
};

}  // namespace

std::shared_ptr<const OpenShard> open_shard(const ShardInfo& info) {
  return ShardCache::of_this_process().open(info);
}

void close_shards(std::span<const ShardInfo> infos) { ShardCache::of_this_process().close(infos); }

}  // namespace tokenmill::loader
