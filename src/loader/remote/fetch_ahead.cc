#include "loader/remote/fetch_ahead.h"

#include <algorithm>
#include <set>

#include "loader/data/shard_cache.h"
#include "loader/order/permutation.h"
#include "loader/remote/remote_shard.h"
#include "loader/remote/waiting.h"

namespace tokenmill::loader {
namespace {

// The system keeps a file's locks in a list, so many would slow every process down.
constexpr std::size_t kMostPinned = 1024;
constexpr std::chrono::milliseconds kRetryPause{100};
constexpr std::chrono::seconds kIdlePause{1};

}  // namespace

FetchAhead::FetchAhead(const Run& run) : run_(&run) {
  const Corpus& corpus = run.corpus();
  const std::vector<std::uint64_t> last_counts = run.mixture().counts(run.delivered(run.steps()));
  for (std::size_t i = 0; i < corpus.sources.size(); ++i) {
    if (!corpus.sources[i].source().is_remote()) continue;
    followed_.push_back({i, run.order_of(i), last_counts[i]});
  }
  thread_ = std::thread([this] { work(); });
}

FetchAhead::~FetchAhead() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_one();
  thread_.join();
  // Nothing would close them now if they were evicted.
  for (const Followed& followed : followed_) {
    close_shards(run_->corpus().sources[followed.source].source().shards);
  }
}

void FetchAhead::move_to(std::uint64_t sample) {
  check_not_in_download();  // The threads that make batches can't tell.
  const std::vector<std::uint64_t> counts = run_->mixture().counts(sample);
  bool has_moved = false;
  for (Followed& followed : followed_) {
    const std::uint64_t count = counts[followed.source];
    if (count >= followed.begin && count < followed.end) continue;
    follow(followed, count);
    has_moved = true;
  }
  if (!has_moved) return;
  auto [files, horizon] = plan();
  run_->corpus().cache->set_horizon(horizon);
  std::set<std::string> names;
  for (const RemoteFile& file : files) {
    if (names.size() < kMostPinned) names.insert(file.name());
  }
  try {
    if (!pins_) pins_ = std::make_unique<Pins>(run_->corpus().cache->folder());
    pins_->set(std::move(names));
  } catch (const SystemError&) {
    return;  // The folder can't be written. It may still hold all that is read.
  }
  {
    const std::scoped_lock lock(mutex_);
    new_files_ = std::move(files);
    is_outdated_ = true;
  }
  changed_.notify_one();
}

void FetchAhead::follow(Followed& followed, std::uint64_t count) const {
  const PackedSource& packed = run_->corpus().sources[followed.source];
  const std::vector<Wanted> before = std::exchange(followed.wanted, {});
  followed.begin = followed.last_count;
  followed.end = kEndless;
  std::set<const ShardInfo*> staying;
  for (int i = 0; i < 2 && count < followed.last_count; ++i) {
    const Stretch stretch = followed.order.stretch_at(count);
    if (i == 0) {
      followed.begin = stretch.begin;
      followed.end = stretch.end;
    }
    const std::uint64_t sample = run_->sample_of(followed.source, count);
    for (const std::size_t shard : stretch.shards) {
      for (const ShardUse use : packed.shards_read_by(shard)) {
        followed.wanted.push_back({sample, use});
        if (use.part == ShardPart::kWhole) staying.insert(use.shard);
      }
    }
    count = stretch.end;
  }
  followed.horizon =
      count < followed.last_count ? run_->sample_of(followed.source, count) : kEndless;
  // An evicted file takes room on the disk for as long as it is open.
  for (const Wanted& left : before) {
    if (!staying.contains(left.use.shard)) close_shards({left.use.shard, 1});
  }
}

// As many files as the cache holds.
FetchAhead::Plan FetchAhead::plan() const {
  Plan plan;
  std::vector<Wanted> all;
  for (const Followed& followed : followed_) {
    all.insert(all.end(), followed.wanted.begin(), followed.wanted.end());
    plan.horizon = std::min(plan.horizon, followed.horizon);
  }
  std::ranges::stable_sort(all, {}, &Wanted::sample);
  std::set<std::string> names;
  std::uint64_t room = run_->corpus().options.cache_size;
  for (const Wanted& wanted : all) {
    for (RemoteFile& file : remote_files(*wanted.use.shard, wanted.use.part)) {
      if (!names.insert(file.name()).second) continue;
      if (file.bytes > room) {
        plan.horizon = std::min(plan.horizon, wanted.sample);
        return plan;
      }
      room -= file.bytes;
      plan.files.push_back(std::move(file));
    }
  }
  return plan;
}

void FetchAhead::work() {
  const std::function<void()> poll = [this] {
    if (stopping_) throw Error("stopped");
  };
  const Waiting waiting(poll);
  const auto is_called = [this] { return stopping_ || is_outdated_; };
  const auto is_settled = [&](const RemoteFile& file) {
    try {
      return !is_called() && run_->corpus().cache->fetch_ahead(file);
    } catch (const std::exception&) {
      return true;
    }
  };
  std::list<RemoteFile> files;
  while (true) {
    {
      std::unique_lock lock(mutex_);
      changed_.wait_for(lock, files.empty() ? kIdlePause : kRetryPause, is_called);
      if (stopping_) return;
      if (is_outdated_.exchange(false)) files = std::move(new_files_);
    }
    files.remove_if(is_settled);
    close_evicted_shards();  // Other processes evict too.
  }
}

}  // namespace tokenmill::loader
