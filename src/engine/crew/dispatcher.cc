#include "engine/crew/dispatcher.h"

#include <algorithm>
#include <chrono>
#include <map>
#include <set>
#include <utility>

#include "base/quoting.h"
#include "engine/bad_files.h"
#include "engine/findings.h"
#include "engine/permit.h"

namespace tokenmill {
namespace {

using Clock = std::chrono::steady_clock;
using Kind = Crew::News::Kind;

constexpr auto kTick = std::chrono::milliseconds(100);
// When a node dies, a task can go to several of its workers before their deaths are known.
constexpr unsigned kMostSends = 32;

bool reads_ranges(const Order& order) {
  return order.kind == Order::Kind::kSign || order.kind == Order::Kind::kWrite;
}

// An order that has been sent and is not yet done.
struct Errand {
  unsigned sends = 0;
  unsigned attempts = 0;  // Those that a worker was heard to begin.
  bool has_begun = false;
  std::vector<std::uint64_t> counted;  // What the driver's meters have of it.
};

}  // namespace

// One call of run(). An order goes by the number of its first task.
class Dispatcher::Round {
 public:
  // A task that reads an input uses all of a worker's threads, and any other only one.
  Round(Dispatcher& all, Order tasks)
      : all_(&all),
        job_(all.job_),
        tasks_(std::move(tasks)),
        stride_(reads_ranges(tasks_) ? 1 : all.facts_.threads),
        end_(tasks_.first + tasks_.count) {
    for (std::uint64_t first = tasks_.first; first < end_; first += stride_) waiting_.insert(first);
  }
  Round(const Round&) = delete;
  Round& operator=(const Round&) = delete;
  ~Round() {
    try {
      revoke_all();
    } catch (const std::exception&) {
      return;  // The next run does it, before anything else.
    }
  }

  std::vector<FileSummary> finish(const std::function<void()>& tick) {
    for (Clock::time_point due = Clock::now() + kTick; !is_over();) {
      while (has_waiting() && !all_->idle_.empty()) send_next();
      for (const Crew::News& news : all_->crew_->wait()) take(news);
      if (Clock::now() < due) continue;
      due = Clock::now() + kTick;
      tick();
    }
    if (error_) std::rethrow_exception(error_);
    revoke_all();
    return std::move(logs_);
  }

 private:
  [[nodiscard]] bool has_waiting() const { return !waiting_.empty() && *waiting_.begin() < end_; }
  [[nodiscard]] bool is_over() const {
    return !has_waiting() && (errands_.empty() || errands_.begin()->first >= end_);
  }

  void send_next() {
    const std::uint64_t worker = all_->idle_.back();  // The likeliest to be alive.
    all_->idle_.pop_back();
    if (!permits_.contains(worker)) {
      permits_[worker] = grant_permit(job_->staging, job_->layout.unfinished());
    }
    Order order = tasks_;
    order.first = waiting_.extract(waiting_.begin()).value();
    order.count = std::min(stride_, end_ - order.first);
    order.permit = permits_[worker];
    busy_[worker] = order.first;
    Errand& errand = errands_[order.first];
    ++errand.sends;
    errand.has_begun = false;
    all_->crew_->send(worker, packed(order));
  }

  void take(const Crew::News& news) {
    if (news.kind == Kind::kReady) {
      all_->idle_.push_back(news.worker);
    } else if (news.kind == Kind::kLost) {
      lose(news);
    } else if (const auto busy = busy_.find(news.worker); busy != busy_.end()) {
      const std::uint64_t order = busy->second;
      news.kind == Kind::kFailed ? fail_from(order, news.error)
                                 : count(order, unpacked<Account>(news.text));
      if (news.kind == Kind::kProgress) return;
      errands_.erase(order);
      busy_.erase(busy);
      all_->idle_.push_back(news.worker);
    }
  }

  void count(std::uint64_t order, const Account& account) {
    Errand& errand = errands_[order];
    if (!std::exchange(errand.has_begun, true)) ++errand.attempts;
    if (account.kept.empty()) return;
    std::vector<std::uint64_t>& counted = errand.counted;
    if (counted.empty()) counted = account.kept;
    const auto counters = all_->meters_->counters();
    for (std::size_t i = 0; i < counters.size(); ++i) {
      // It wraps, and so goes back, where an attempt starts behind the one that was lost.
      *counters[i] += account.counters.at(i) - std::exchange(counted.at(i), account.counters.at(i));
    }
    all_->facts_.peak_memory = std::max(all_->facts_.peak_memory, account.peak_memory);
    logs_.insert(logs_.end(), account.logs.begin(), account.logs.end());
    if (account.bad_range.empty()) return;
    const SkippedInputs bad = parse_skipped_inputs(account.bad_range, job_->layout.root);
    fail_from(order, std::make_exception_ptr(BadRange(order, bad.begin()->second)));
  }

  void lose(const Crew::News& news) {
    ++all_->facts_.lost;
    std::erase(all_->idle_, news.worker);
    if (const auto permit = permits_.extract(news.worker)) {
      revoke_permit(job_->storage(), permit.mapped());
    }
    const auto busy = busy_.extract(news.worker);
    if (!busy) return;
    const std::uint64_t order = busy.mapped();
    Errand& errand = errands_[order];
    const std::string what = describe(order);
    if (errand.attempts == kMostAttempts || errand.sends == kMostSends) {
      const Error error(what + " lost its worker " + std::to_string(errand.sends) +
                        " times; at the last, " + printable(news.text) +
                        ". The same command goes on from the finished shards");
      fail_from(order, std::make_exception_ptr(error));
      errands_.erase(order);
      return;
    }
    all_->warn_(printable(news.text) + "; " + what + " goes to another");
    // What the lost attempt cost stays counted.
    for (std::size_t i = Meters::kProgressCounters; i < errand.counted.size(); ++i) {
      errand.counted[i] = 0;
    }
    waiting_.insert(order);
  }

  [[nodiscard]] std::string describe(std::uint64_t order) const {
    const std::string task = "task " + std::to_string(order);
    if (reads_ranges(tasks_)) {
      const std::vector<Range>& ranges = job_->plan.tasks[order].ranges;
      const std::string more =
          ranges.size() > 1 ? " and the next " + counted(ranges.size() - 1, "input") : "";
      const InputFile& first = job_->plan.inputs[ranges.front().input];
      return task + " (from " + printable(first.path.native()) + more + ')';
    }
    if (tasks_.kind == Order::Kind::kJoinLogs) return "the task that joins the logs";
    const bool shuffles = tasks_.kind == Order::Kind::kShuffle;
    return task + " of " + std::string(shuffles ? "shuffling" : doing(tasks_.step));
  }

  void fail_from(std::uint64_t order, const std::exception_ptr& error) {
    if (order >= end_) return;
    end_ = order;
    error_ = error;
  }

  void revoke_all() {
    while (!permits_.empty()) {
      revoke_permit(job_->storage(), permits_.extract(permits_.begin()).mapped());
    }
  }

  Dispatcher* all_;
  const Job* job_;
  Order tasks_;
  std::uint64_t stride_;
  std::uint64_t end_;  // Orders from here on don't count: lowered by a failure.
  std::exception_ptr error_;
  std::set<std::uint64_t> waiting_;
  std::map<std::uint64_t, Errand> errands_;
  std::map<std::uint64_t, std::uint64_t> busy_;  // Each worker's order.
  std::map<std::uint64_t, std::filesystem::path> permits_;
  std::vector<FileSummary> logs_;
};

Dispatcher::Dispatcher(const Job& job, Meters& meters, Crew& crew,
                       std::function<void(const std::string&)> warn)
    : job_(&job), meters_(&meters), crew_(&crew), warn_(std::move(warn)) {}

std::vector<FileSummary> Dispatcher::run(Order tasks, const std::function<void()>& tick) {
  if (facts_.workers == 0) start();
  tasks.skipped = to_stored(job_->skipped);
  if (job_->resolver) tasks.signed_basis = job_->resolver->corpus().basis();
  return Round(*this, std::move(tasks)).finish(tick);
}

void Dispatcher::start() {
  const Clock::time_point begun = Clock::now();
  // Under a limit, each task waits for the one before it.
  const std::size_t at_once = Budget::of(job_->options).is_limited() ? 1 : job_->plan.tasks.size();
  const Crew::Size size = crew_->start(packed(Briefing::of(*job_)), at_once);
  facts_.workers = size.workers;
  facts_.threads = size.threads;
  facts_.start_seconds = std::chrono::duration<double>(Clock::now() - begun).count();
}

}  // namespace tokenmill
