#include "tokenmill/loader.h"

#include <gmock/gmock.h>

#include <atomic>
#include <random>
#include <stdexcept>
#include <thread>

#include "loader/batches/prefetcher.h"
#include "loader/batches/row_writer.h"
#include "loader/order/best_fit.h"
#include "loader/order/mixture.h"
#include "loader/order/permutation.h"
#include "loader_fixture.h"

namespace tokenmill::loader {
namespace {

TEST(Permutation, HashIsSplitMix64) {
  EXPECT_EQ(hash(0, 0), 0xE220A8397B1DCDAF);
  EXPECT_EQ(hash(0, 1), 0x6E789E6AA1B965F4);
}

TEST(Permutation, GivesEachIndexOnce) {
  for (const std::uint64_t size : {1, 2, 255, 256, 257, 513, 70000}) {
    std::vector<bool> seen(size);
    for (std::uint64_t i = 0; i < size; ++i) seen.at(permute(size, size, i)) = true;
    EXPECT_THAT(seen, testing::Each(true));
  }
  EXPECT_LT(permute(1, kEndless - 1, kEndless - 2), kEndless - 1);
}

// Under UBSan, this also shows that nothing overflows.
TEST(Mixture, DrawsAgreeWithCountsAtTheLimits) {
  std::mt19937_64 random(0);  // NOLINT(bugprone-random-generator-seed)
  std::vector<Phase> phases;
  for (const std::uint64_t start : {std::uint64_t{0}, std::uint64_t{77}, kEndless / 2}) {
    phases.push_back({start, Weights(kMostSources / 8)});
    for (std::uint64_t& weight : phases.back().weights) weight = random() >> 13;
  }
  const std::unique_ptr<Mixture> mixture = weighted_mixture(phases);
  for (const std::uint64_t sample : {std::uint64_t{76}, kEndless / 2, kEndless - 1}) {
    std::vector<std::uint64_t> counts = mixture->counts(sample);
    const auto [source, number] = mixture->draw(sample);
    EXPECT_EQ(counts[source]++, number);
    EXPECT_EQ(counts, mixture->counts(sample + 1));
  }
}

TEST(Prefetcher, KeepsTheOrderAndItsBoundAndFailsAtTheRightBatch) {
  for (const std::size_t ahead : {0, 1, 2, 7}) {
    std::atomic<std::uint64_t> asked = 0;
    const auto new_maker = [&] {
      return [&](std::uint64_t number) {
        EXPECT_LE(number, asked + ahead);
        if (number % 7 == 0) std::this_thread::yield();
        if (number == 300) throw std::runtime_error("failed");
        TrainingBatch batch;
        batch.rows = number;
        return batch;
      };
    };
    Prefetcher prefetcher(new_maker, 1000, ahead, 3);
    for (; asked < 300; ++asked) ASSERT_EQ(prefetcher.next().rows, asked);
    EXPECT_THROW(prefetcher.next(), std::runtime_error);
  }
}

TEST(BestFit, PairsShareARowWhileTheFullerSideHasRoom) {
  // The first three's longer sides add up to 13, but their chosen ones to 10, and the others to 9.
  const std::vector<Extent> sides{{0, 2},  {2, 4},  {6, 6},  {12, 2},
                                  {14, 2}, {16, 3}, {19, 2}, {21, 2}};
  const PackedRows rows = best_fit_pairs(sides, 11);
  EXPECT_THAT(rows.ends, testing::ElementsAre(6, 8));
  Values begins;
  for (const Extent side : rows.extents) begins.push_back(static_cast<std::int64_t>(side.begin));
  EXPECT_EQ(begins, (Values{6, 12, 0, 2, 14, 16, 19, 21}));
}

TEST(RowWriter, MasksLabelsShiftedOrNot) {
  const auto labels = [](bool shift) {
    const LoaderOptions options{.seq_len = shift ? 5U : 6U, .shift_labels = shift};
    RowWriter writer(options, 1, 0, std::make_shared<BatchMemory>(batch_values(options, 1)));
    const std::vector<std::uint16_t> ids{7, 8, 9};
    for (const std::vector<std::uint8_t>& marks : {std::vector<std::uint8_t>{0, 1, 0}, {0, 0, 1}}) {
      writer.add_tokens(ids.data(), TokenType::kUint16, ids.size());
      writer.mask_labels(marks);
    }
    writer.end_row(std::vector<std::uint64_t>{0, 3});
    const TrainingBatch batch = writer.finish();
    return Values(batch.labels.begin(), batch.labels.end());
  };
  EXPECT_EQ(labels(false), (Values{-100, 8, -100, -100, -100, 9}));
  EXPECT_EQ(labels(true), (Values{8, -100, -100, -100, 9}));
}

TEST_F(LoaderTest, JobsThatShareGetWhatOneGetsAlone) {
  chosen.epochs = 10;
  const Values expected = rest_of(loader());
  chosen.share = true;
  const Loader keeper = loader();
  std::vector<std::jthread> jobs;
  for (const Io io : {Io::kMmap, Io::kPread, Io::kIoUring}) {
    chosen.io = io;
    ++chosen.threads;
    jobs.emplace_back(
        [&, job = loader()]() mutable { EXPECT_EQ(rest_of(std::move(job)), expected); });
  }
  jobs.clear();
  Loader late = loader();
  EXPECT_TRUE(late.next().has_value());
  EXPECT_GT(late.stats().pieces_taken, 0);
}

TEST_F(LoaderTest, ThreadsDontChangeTheBatches) {
  for (const Packing packing : {Packing::kConcat, Packing::kBestFit, Packing::kPad}) {
    for (const Shuffle shuffle : {Shuffle::kGlobal, Shuffle::kBlock, Shuffle::kNone}) {
      chosen.packing = packing;
      chosen.shuffle = shuffle;
      chosen.shift_labels = !chosen.shift_labels;
      chosen.prefetch = 0;
      const Values alone = rest_of(loader());
      ASSERT_FALSE(alone.empty());
      chosen.prefetch = 6;
      chosen.threads = 3;
      Values beside;
      std::thread other([&] { beside = rest_of(loader()); });
      EXPECT_EQ(rest_of(loader()), alone);
      other.join();
      EXPECT_EQ(beside, alone);
    }
  }
}

TEST_F(LoaderTest, ResumesWhileItsThreadsAreAhead) {
  chosen.threads = 2;
  Loader first = loader();
  Values values;
  for (int step = 0; step < 30; ++step) {
    if (const auto batch = first.next()) append(*batch, values);
    if (step % 3 == 0) first.load_state(first.state());
  }
  Loader second = loader();
  second.load_state(first.state());
  EXPECT_EQ(second.step(), 30);
  EXPECT_EQ(rest_of(std::move(second), values), rest_of(loader()));
}

TEST_F(LoaderTest, BatchesOutliveTheLoaderAndGoBackFromAnyThread) {
  std::vector<TrainingBatch> held;
  {
    Loader reader = loader();
    while (auto batch = reader.next()) {
      held.push_back(*batch);
      if (held.size() == 20) std::thread([gone = std::exchange(held, {})] {}).join();
    }
  }
  Values values;
  for (const TrainingBatch& batch : held) append(batch, values);
  Loader again = loader();
  again.skip(again.steps().value_or(0) - held.size());
  ASSERT_FALSE(values.empty());
  EXPECT_EQ(values, rest_of(std::move(again)));
}

TEST_F(LoaderTest, AShardThatShrinksIsAnErrorThatKeepsThePlace) {
  chosen.threads = 2;
  Loader reader = loader();
  reader.next();
  std::filesystem::resize_file(out() / "train/000000-000000.bin", 2);
  std::uint64_t delivered = 1;
  const auto read_all = [&] {
    while (reader.next()) ++delivered;
  };
  EXPECT_THROW(read_all(), Error);
  EXPECT_THROW(read_all(), Error);
  EXPECT_EQ(reader.step(), delivered);
}

TEST_F(LoaderTest, BuildingAnIndexCanBeStopped) {
  chosen.packing = Packing::kBestFit;
  EXPECT_THROW(Loader({{out()}}, chosen, [] { throw std::runtime_error("stop"); }),
               std::runtime_error);
  for (const auto& entry : std::filesystem::directory_iterator(chosen.cache_dir)) {
    EXPECT_EQ(entry.path().extension(), ".lock");
  }
  EXPECT_FALSE(rest_of(loader()).empty());
}

}  // namespace
}  // namespace tokenmill::loader
