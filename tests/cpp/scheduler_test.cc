#include "engine/scheduler.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <latch>
#include <numeric>
#include <set>
#include <thread>

#include "tokenmill/error.h"

namespace tokenmill {
namespace {

using testing::ThrowsMessage;

// Tasks of numbered parcels. A parcel carries its task in `range` and its number in `batch.lines`.
struct Script {
  using Hook = std::function<void(const Parcel&)>;

  explicit Script(std::vector<std::size_t> sizes)
      : parcels(std::move(sizes)), committed(parcels.size()) {}

  std::vector<std::size_t> parcels;
  std::vector<std::vector<std::uint64_t>> committed;
  std::size_t parcel_bytes = 0;
  std::size_t table_bytes = 0;
  std::size_t unpacked_bytes = 0;
  Hook on_read = [](const Parcel&) {};
  Hook on_process = [](const Parcel&) {};
  Hook on_commit = [](const Parcel&) {};
  std::function<void()> tick = [] {};

  void run(unsigned threads);
};

class ScriptedRun final : public TaskRun {
 public:
  ScriptedRun(Script& script, std::size_t task) : script_(&script), task_(task) {}

  bool read(Parcel& parcel) override {
    parcel.range = task_;
    parcel.batch.lines = next_++;
    parcel.batch.raw.resize(script_->parcel_bytes);
    parcel.table_bytes = script_->table_bytes;
    parcel.unpacked_bytes = script_->unpacked_bytes;
    script_->on_read(parcel);
    return next_ < script_->parcels[task_];
  }
  void commit(const Parcel& parcel) override {
    script_->on_commit(parcel);
    script_->committed[task_].push_back(parcel.batch.lines);
  }

 private:
  Script* script_;
  std::size_t task_;
  std::size_t next_ = 0;
};

void Script::run(unsigned threads) {
  run_tasks({.tasks = parcels.size(),
             .open = [this](std::size_t i) { return std::make_unique<ScriptedRun>(*this, i); },
             .new_processor = [this] { return on_process; },
             .tick = tick},
            threads);
}

void dawdle(const Parcel& parcel) {
  std::this_thread::sleep_for(std::chrono::microseconds(parcel.batch.lines * 7919 % 200));
}

std::vector<std::uint64_t> first_numbers(std::size_t count) {
  std::vector<std::uint64_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

class Scheduler : public testing::TestWithParam<unsigned> {};
INSTANTIATE_TEST_SUITE_P(Threads, Scheduler, testing::Values(0, 1, 2, 7));

TEST_P(Scheduler, CommitsEveryParcelOnceAndInOrder) {
  Script script({200, 1, 1, 50, 3, 120});
  script.on_read = script.on_process = script.on_commit = dawdle;
  script.run(GetParam());
  for (std::size_t task = 0; task < script.parcels.size(); ++task) {
    EXPECT_EQ(script.committed[task], first_numbers(script.parcels[task]));
  }
}

TEST_P(Scheduler, ThrowsTheFirstErrorInInputOrder) {
  for (const auto hook : {&Script::on_read, &Script::on_process, &Script::on_commit}) {
    Script script({40, 40, 40, 40});
    script.on_read = dawdle;
    script.*hook = [](const Parcel& parcel) {
      dawdle(parcel);
      if (parcel.range > 1 || (parcel.range == 1 && parcel.batch.lines >= 30)) {
        throw Error(std::to_string(parcel.range) + ':' + std::to_string(parcel.batch.lines));
      }
    };
    EXPECT_THAT([&] { script.run(GetParam()); }, ThrowsMessage<Error>(testing::StrEq("1:30")));
    EXPECT_EQ(script.committed[0], first_numbers(40));
    EXPECT_EQ(script.committed[1], first_numbers(30));
  }
}

TEST_P(Scheduler, ReusesAFewParcelsWhileOneIsSlow) {
  Script script({500});
  std::set<const Parcel*> used;
  script.on_read = [&](const Parcel& parcel) { used.insert(&parcel); };
  script.on_process = [](const Parcel& parcel) {
    if (parcel.batch.lines == 0) std::this_thread::sleep_for(std::chrono::milliseconds(30));
  };
  script.run(GetParam());
  EXPECT_LE(used.size(), (2 * GetParam()) + 6);
}

TEST_P(Scheduler, StopsWhenTheTickThrows) {
  Script script({SIZE_MAX, SIZE_MAX});
  script.on_process = dawdle;
  script.tick = [caller = std::this_thread::get_id()] {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    throw Error("stop");
  };
  EXPECT_THAT([&] { script.run(GetParam()); }, ThrowsMessage<Error>(testing::StrEq("stop")));
}

// Each latch opens only if four threads are in that step at once.
TEST(SchedulerOverlap, ReadsManyTasksAtOnceAndSharesOutOne) {
  std::latch reading(4);
  Script many({1, 1, 1, 1});
  many.on_read = [&](const Parcel&) { reading.arrive_and_wait(); };
  many.run(4);
  EXPECT_THAT(many.committed, testing::Each(first_numbers(1)));

  std::latch processing(4);
  Script one({4});
  one.on_process = [&](const Parcel&) { processing.arrive_and_wait(); };
  one.run(4);
  EXPECT_EQ(one.committed[0], first_numbers(4));
}

// The read of parcel 40 returns only once the parcels before it have been processed by another
// thread, and none of those is until that read has begun.
TEST(SchedulerOverlap, WorksOnWhatWasReadAheadWhileATablePageIsDecoded) {
  std::latch decoding(1);
  std::latch processed(40);
  Script script({300});
  script.table_bytes = std::size_t{256} << 10;
  script.on_read = [&](const Parcel& parcel) {
    if (parcel.batch.lines != 40) return;
    decoding.count_down();
    processed.wait();
  };
  script.on_process = [&](const Parcel& parcel) {
    decoding.wait();
    if (parcel.batch.lines < 40) processed.count_down();
  };
  script.run(2);
  EXPECT_EQ(script.committed[0], first_numbers(300));
}

TEST_P(Scheduler, ReadsATableOnlySoFarAheadAndKeepsItsOrder) {
  std::atomic<unsigned> held = 0;
  Script script({400});
  script.table_bytes = std::size_t{1} << 20;
  script.on_read = [&](const Parcel& parcel) {
    EXPECT_LE(++held, 24 + (2 * GetParam()) + 6);
    if (parcel.batch.lines == 350) throw Error("350");
  };
  script.on_process = dawdle;
  script.on_commit = [&](const Parcel&) { --held; };
  EXPECT_THAT([&] { script.run(GetParam()); }, ThrowsMessage<Error>(testing::StrEq("350")));
  EXPECT_EQ(script.committed[0], first_numbers(350));
}

TEST(Scheduler, HoldsFewHugeParcelsAtOnce) {
  for (const auto size : {&Script::parcel_bytes, &Script::unpacked_bytes}) {
    std::atomic<int> held = 0;
    Script script({12});
    script.*size = std::size_t{300} << 20;
    script.on_read = [&](const Parcel&) { EXPECT_EQ(held++, 0); };
    script.on_process = dawdle;
    script.on_commit = [&](const Parcel&) { --held; };
    script.run(4);
    EXPECT_EQ(script.committed[0], first_numbers(12));
  }
}

}  // namespace
}  // namespace tokenmill
