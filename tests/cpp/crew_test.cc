#include "engine/crew/crew.h"

#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <deque>
#include <future>
#include <limits>
#include <memory>
#include <utility>

#include "engine/crew/worker.h"
#include "prepare_fixture.h"

namespace tokenmill {
namespace {

constexpr unsigned kNever = std::numeric_limits<unsigned>::max();

// Workers in this process, which take turns. At one storage step the worker freezes and is reported
// lost; it goes on from there some orders later.
class FreezingCrew final : public Crew {
 public:
  FreezingCrew(const Tokenizer& tokenizer, PrepareOptions options, unsigned freezing_step,
               unsigned orders_missed)
      : tokenizer_(&tokenizer),
        options_(std::move(options)),
        freezing_step_(freezing_step),
        orders_missed_(orders_missed) {}
  FreezingCrew(const FreezingCrew&) = delete;
  FreezingCrew& operator=(const FreezingCrew&) = delete;
  ~FreezingCrew() override { thaw(); }

  Size start(const std::string& briefing, std::uint64_t /*tasks*/) override {
    briefing_ = briefing;
    hire();
    hire();
    return {.workers = 2, .threads = 1};
  }

  void send(std::uint64_t worker, const std::string& order) override {
    orders_.emplace_back(worker, order);
  }

  std::vector<News> wait() override {
    if (!news_.empty()) return std::exchange(news_, {});
    if (late_.valid() && orders_missed_-- == 0) thaw();
    const std::uint64_t number = orders_.front().first;
    auto account = std::async(std::launch::async,
                              [worker = workers_[number].get(), order = orders_.front().second] {
                                return worker->run(order, [](const std::string&) {});
                              });
    orders_.pop_front();
    while (account.wait_for(std::chrono::microseconds(200)) != std::future_status::ready) {
      if (!is_frozen_.exchange(false)) continue;
      late_ = std::move(account);
      hire();
      return {{.kind = News::Kind::kLost, .worker = number, .text = "it froze"}};
    }
    return {{.kind = News::Kind::kDone, .worker = number, .text = account.get()}};
  }

  // Lets the frozen worker run to its end.
  void thaw() {
    if (!late_.valid()) return;
    thawing_.set_value();
    std::exchange(late_, {}).wait();
  }

  [[nodiscard]] unsigned steps() const { return steps_; }

 private:
  void hire() {
    EngineParts parts;
    parts.storage = &storage_;
    news_.push_back({.kind = News::Kind::kReady, .worker = workers_.size()});
    workers_.push_back(
        std::make_unique<Worker>(briefing_, tokenizer_, options_, parts, Worker::Share{}));
  }

  const Tokenizer* tokenizer_;
  PrepareOptions options_;
  unsigned freezing_step_;
  unsigned orders_missed_;
  std::atomic<unsigned> steps_ = 0;
  std::atomic<bool> is_frozen_ = false;
  std::promise<void> thawing_;
  WatchedStorage storage_{[this](WatchedStorage::Step, const std::filesystem::path&) {
    if (steps_++ != freezing_step_) return;
    is_frozen_ = true;
    thawing_.get_future().wait();
  }};
  std::string briefing_;
  std::vector<std::unique_ptr<Worker>> workers_;
  std::deque<std::pair<std::uint64_t, std::string>> orders_;
  std::vector<News> news_;
  std::future<std::string> late_;
};

class CrewTest : public PrepareFixture {
 protected:
  void freeze_at_every_step(unsigned stride) {
    const Snapshot expected = run(2, 700);
    options().runner = Runner::kProcesses;
    options().overwrite = true;
    FreezingCrew counter(tokenizer(), options(), kNever, 0);
    ASSERT_EQ(run(2, 700, {}, &counter), expected);
    ASSERT_GT(counter.steps(), 50);
    for (unsigned step = 0; step < counter.steps(); step += stride) {
      // It wakes before its task is done again, after that, or once the run is over.
      FreezingCrew crew(tokenizer(), options(), step, step % 4 == 3 ? kNever : step % 4);
      ASSERT_EQ(run(2, 700, {}, &crew), expected) << step;
      crew.thaw();
      ASSERT_EQ(snapshot(), expected) << step;
      ASSERT_FALSE(std::filesystem::exists(out() / ".unfinished")) << step;
    }
  }
};

TEST_F(CrewTest, AWorkerThatWakesLateDoesNoHarm) { freeze_at_every_step(1); }

TEST_F(CrewTest, NorInThePhasesOfDedupAndShuffle) {
  options().dedup = "exact";
  options().shuffle = 1;
  freeze_at_every_step(3);
}

// Its bytes are those of another run, so here a late write would show.
TEST_F(CrewTest, NorToTheRunThatTookTheFolderOver) {
  const PrepareOptions first = options();
  for (unsigned step = 0; step < 30; ++step) {
    options() = first;
    options().runner = Runner::kProcesses;
    options().overwrite = true;
    FreezingCrew crew(tokenizer(), options(), step, kNever);
    run(2, 700, {}, &crew);
    options().runner = Runner::kThreads;
    options().eos = "none";
    std::atomic<unsigned> renames = 0;
    const Snapshot expected = run(1, 700, [&](Step taken, const std::filesystem::path& path) {
      if (taken == Step::kRename && path.filename() == "manifest.json" && renames++ == 0) {
        crew.thaw();
      }
    });
    ASSERT_EQ(renames, 1);
    ASSERT_EQ(run(1, 700), expected) << step;
  }
}

TEST_F(CrewTest, WithoutACrewTheRunnerIsRefused) {
  options().runner = Runner::kRay;
  EXPECT_THROW(run(2, 700), UsageError);
  EXPECT_FALSE(std::filesystem::exists(out()));
}

}  // namespace
}  // namespace tokenmill
