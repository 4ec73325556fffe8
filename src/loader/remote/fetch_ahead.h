#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <list>
#include <mutex>
#include <thread>
#include <vector>

#include "loader/order/permutation.h"
#include "loader/remote/file_cache.h"
#include "loader/run.h"

namespace tokenmill::loader {

// Pins the remote shards that each source is being read from and those that come next, and fetches
// them on a thread. It only saves time and requests: a read fetches what is missing, and reports
// the failures.
class FetchAhead {
 public:
  // `run` must outlive this, and have a remote source.
  explicit FetchAhead(const Run& run);
  FetchAhead(const FetchAhead&) = delete;
  FetchAhead& operator=(const FetchAhead&) = delete;
  ~FetchAhead();

  // No sample before this one is read any more.
  void move_to(std::uint64_t sample);

 private:
  struct Wanted {
    std::uint64_t sample = 0;  // From which on it may be read.
    ShardUse use;
  };
  struct Followed {
    std::size_t source = 0;
    SourceOrder order;
    std::uint64_t last_count = 0;  // Of its samples in the whole run.
    // `wanted` holds while its count is from `begin` to before `end`.
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
    std::vector<Wanted> wanted{};
    std::uint64_t horizon = kEndless;  // The first sample that may read other shards.
  };

  struct Plan {
    std::list<RemoteFile> files;
    std::uint64_t horizon = kEndless;
  };

  void follow(Followed& followed, std::uint64_t count) const;
  [[nodiscard]] Plan plan() const;
  void work();

  const Run* run_;
  std::vector<Followed> followed_;
  std::unique_ptr<Pins> pins_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<RemoteFile> new_files_;        // Most urgent first.
  std::atomic<bool> is_outdated_ = false;  // Whether there are such.
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace tokenmill::loader
