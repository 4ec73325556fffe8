#include <array>
#include <atomic>
#include <chrono>
#include <thread>

#include "gpu_reads_fixture.h"

namespace tokenmill::gpu {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

constexpr std::uint64_t kPage = 512;

class GpuQueue : public GpuReadsFixture {
 protected:
  // GPU hits, merged misses, host hits and disk reads.
  using Sources = std::array<std::uint64_t, 4>;

  GpuQueue() {
    options.way = ReadWay::kGpuQueue;
    add_file(1000 * kPage);
  }

  static Ranges pages(std::uint64_t first, std::uint64_t count) {
    return {{0, first * kPage, count * kPage, 0}};
  }

  Sources sources_of(const Ranges& ranges) {
    const ReadStats before = reader->stats();
    read(ranges);
    const ReadStats now = reader->stats();
    return {now.gpu_hits - before.gpu_hits, now.merged_misses - before.merged_misses,
            now.host_hits - before.host_hits, now.disk_reads - before.disk_reads};
  }
};

TEST_F(GpuQueue, WhatFitsIsReadOnce) {
  options.gpu_cache_bytes = 64 * kPage;
  make_reader();
  EXPECT_EQ(sources_of(pages(0, 64)), (Sources{0, 0, 0, 64}));
  EXPECT_EQ(sources_of(pages(0, 64)), (Sources{64, 0, 0, 0}));
}

TEST_F(GpuQueue, MissesOfOnePageAreMergedAndNeighboursShareARead) {
  std::atomic<int> reads = 0;
  watch(0, [&](auto) { ++reads; });
  make_reader();
  read(pages(900, 1));
  reads = 0;
  Ranges ranges;
  for (std::uint64_t n = 0; n < 120; ++n) ranges.push_back({0, (n % 3 * kPage) + n, 9, n * 9});
  EXPECT_EQ(sources_of(ranges), (Sources{0, 117, 0, 3}));
  EXPECT_EQ(reads, 1);
}

TEST_F(GpuQueue, TheClockKeepsAPageThatIsInUse) {
  options.gpu_cache_bytes = 8 * kPage;
  make_reader();
  read(pages(0, 1));
  for (std::uint64_t page = 1; page < 40; ++page) {
    EXPECT_EQ(sources_of(pages(0, 1)), (Sources{1, 0, 0, 0})) << page;
    EXPECT_EQ(sources_of(pages(page, 1)), (Sources{0, 0, 0, 1})) << page;
  }
  EXPECT_EQ(sources_of(pages(1, 1))[0], 0U);
}

TEST_F(GpuQueue, TheHostTakesOnlyPagesThatComeBackSoon) {
  options.gpu_cache_bytes = 8 * kPage;
  options.host_cache_bytes = 64 * kPage;
  make_reader();
  const auto after_eviction = [&](std::uint64_t others) {
    read(pages(others, 16));
    return sources_of(pages(0, 32));
  };
  EXPECT_EQ(after_eviction(64), (Sources{0, 0, 0, 32}));
  EXPECT_EQ(after_eviction(80), (Sources{0, 0, 0, 32}));
  EXPECT_EQ(after_eviction(96), (Sources{0, 0, 32, 0}));
  // Two passes over far more than it holds push nothing out.
  for (int pass = 0; pass < 2; ++pass) EXPECT_EQ(sources_of(pages(200, 600))[2], 0U);
  EXPECT_EQ(after_eviction(112), (Sources{0, 0, 32, 0}));
}

TEST_F(GpuQueue, ManyThreadsContendForOneSet) {
  write_file(0, (24 * kPage) - 5);
  files[0] = loader::open_file(path_of(0));
  options.gpu_cache_bytes = 8 * kPage;
  options.host_cache_bytes = 8 * kPage;
  options.part_bytes = 1024 * kPage;
  make_reader();
  std::uint64_t pieces = 0;
  for (std::size_t round = 0; round < 60; ++round) {
    const Ranges ranges = random_ranges(round % 3 == 0 ? 400 : 6, 40);
    for (const auto& [file, offset, bytes, to] : ranges) {
      if (bytes != 0) pieces += ((offset + bytes - 1) / kPage) - (offset / kPage) + 1;
    }
    const Sources sources = sources_of(ranges);
    ASSERT_LE(sources[2] + sources[3], 24U) << "a page was asked for twice";
  }
  const ReadStats stats = reader->stats();
  EXPECT_EQ(stats.gpu_hits + stats.merged_misses + stats.host_hits + stats.disk_reads, pieces);
  EXPECT_GT(std::min({stats.gpu_hits, stats.merged_misses, stats.host_hits}), 0U);
  // No frame was left held, or it could not be given to these.
  write_file(1, 8 * kPage);
  files.push_back(loader::open_file(path_of(1)));
  std::uint64_t hits = 0;
  for (int pass = 0; pass < 100 && hits != 8; ++pass) hits = sources_of({{1, 0, 8 * kPage, 0}})[0];
  EXPECT_EQ(hits, 8U);
}

TEST_F(GpuQueue, OtherPageSizesAndNoHostCache) {
  options.host_cache_bytes = 0;
  for (const std::uint64_t bytes : {4096, 128 << 10}) {
    options.page_bytes = bytes;
    make_reader();
    read(random_ranges(12, 20'000));
  }
  options.page_bytes = 1000;
  EXPECT_THROW(make_reader(), UsageError);
}

TEST_F(GpuQueue, APageThatFailedIsNotCached) {
  std::atomic<int> failures = 0;
  watch(0, [&](std::span<char> bytes) {
    if (failures == 0) return;
    --failures;
    std::ranges::fill(bytes, 0);
    throw Error("the disk failed");
  });
  make_reader();
  read(pages(900, 1));
  failures = 1;
  // The second is launched before the first is known to have failed.
  const auto first = start(pages(0, 4), *stream);
  const auto second = start(pages(0, 4), *stream);
  EXPECT_THAT([&] { reader->finish(); }, testing::ThrowsMessage<Error>("the disk failed"));
  reader->finish();
  EXPECT_TRUE(holds(second, pages(0, 4), *stream));
}

// Holds up the server's reads until it is opened.
struct Gate {
  std::atomic<bool> is_shut = false;
  std::atomic<bool> has_caught = false;

  void pass() {
    for (; is_shut; std::this_thread::sleep_for(1ms)) has_caught = true;
  }
};

TEST_F(GpuQueue, AStuckServerIsATimeoutAndItsLateAnswerIsHarmless) {
  const auto gate = std::make_shared<Gate>();
  watch(0, [gate](auto) { gate->pass(); });
  options.patience = 200ms;
  make_reader();
  // On a busy machine, so short a patience can run out for no reason.
  const auto eventually = [&](const Ranges& ranges) {
    std::string failure = "in vain";
    for (int n = 0; n < 50 && failure.find("in vain") != std::string::npos; ++n) {
      failure = failure_of(ranges);
    }
    return failure;
  };
  EXPECT_EQ(eventually(pages(900, 1)), "");
  gate->is_shut = true;
  for (const std::uint64_t first : {0, 4, 8}) {
    EXPECT_THAT(failure_of(pages(first, 4)), HasSubstr("file0: the GPU waited 200 ms in vain"));
  }
  gate->is_shut = false;
  EXPECT_EQ(eventually(pages(20, 4)), "");
  EXPECT_EQ(eventually(pages(0, 12)), "");
}

TEST_F(GpuQueue, AServerThatNeverReturnsIsLeftBehind) {
  const auto gate = std::make_shared<Gate>();
  watch(0, [gate](auto) { gate->pass(); });
  gate->is_shut = true;
  options.patience = 50ms;
  make_reader();
  while (!gate->has_caught) ASSERT_THAT(failure_of(pages(0, 1)), HasSubstr("in vain"));
  reader.reset();
  files.clear();
  EXPECT_GT(gate.use_count(), 1);
  gate->is_shut = false;
  while (gate.use_count() > 1) std::this_thread::sleep_for(1ms);
}

TEST_F(GpuQueue, ASlowServerIsWaitedForWhileItMakesProgress) {
  std::atomic<bool> is_slow = false;
  watch(0, [&](auto) { std::this_thread::sleep_for(is_slow ? 25ms : 0ms); });
  options.patience = 1s;
  make_reader();
  read(pages(900, 1));
  is_slow = true;
  Ranges ranges;
  for (std::uint64_t n = 0; n < 50; ++n) ranges.push_back({0, 2 * n * kPage, 8, n * 8});
  read(ranges);
}

TEST_F(GpuQueue, FreeingMemoryWhileAKernelWaitsIsNoDeadlock) {
  const auto gate = std::make_shared<Gate>();
  watch(0, [gate](auto) { gate->pass(); });
  make_reader();
  read(pages(900, 1));
  DeviceArray<std::byte> other(device, 1 << 20);
  gate->is_shut = true;
  const std::jthread opener([gate] {
    while (!gate->has_caught) std::this_thread::sleep_for(1ms);
    std::this_thread::sleep_for(50ms);
    gate->is_shut = false;
  });
  const auto to = start(pages(0, 4), *stream);
  other = {};  // As cudaFree does, it waits for every stream.
  reader->finish();
  EXPECT_TRUE(holds(to, pages(0, 4), *stream));
}

}  // namespace
}  // namespace tokenmill::gpu
