#include "gpu/batches/gpu_batches.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <random>
#include <thread>

#include "base/bytes.h"
#include "gpu/batches/stream_batches.h"
#include "gpu/device/transfer.h"
#include "loader/batches/row_writer.h"
#include "loader_fixture.h"
#include "test_device.h"

namespace tokenmill::gpu {
namespace {

using loader::Values;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr std::array kRoutes{Route::kCopy, Route::kResident, Route::kGpuQueue};

// The test's device, but it counts allocations, and can lack memory or lose a kernel's last thread.
class WatchedDevice final : public Device {
 public:
  [[nodiscard]] const DeviceInfo& info() const override { return real_->info(); }
  std::uint64_t free_bytes() override { return std::min(most_free, real_->free_bytes()); }
  void* allocate(Memory memory, std::size_t bytes) override {
    ++allocations;
    return real_->allocate(memory, bytes);
  }
  void release(Memory memory, void* address) noexcept override {
    ++releases;
    real_->release(memory, address);
  }
  std::unique_ptr<Stream> new_stream() override {
    return loses_threads ? std::make_unique<Lossy>(real_->new_stream()) : real_->new_stream();
  }
  std::unique_ptr<Stream> borrow_stream(std::uintptr_t handle) override {
    return real_->borrow_stream(handle);
  }
  std::unique_ptr<Event> new_event(bool is_timed) override { return real_->new_event(is_timed); }
  std::shared_ptr<void> make_current() override { return real_->make_current(); }

  std::atomic<int> allocations = 0;
  std::atomic<int> releases = 0;
  std::uint64_t most_free = UINT64_MAX;
  bool loses_threads = false;

 private:
  class Lossy final : public Stream {
   public:
    explicit Lossy(std::unique_ptr<Stream> real) : real_(std::move(real)) {}
    void copy(void* to, const void* from, std::size_t bytes) override {
      real_->copy(to, from, bytes);
    }
    void fill(void* memory, std::uint8_t byte, std::size_t bytes) override {
      real_->fill(memory, byte, bytes);
    }
    void run(const Launch& launch) override {
      Launch shorter = launch;
      if (launch.body_size == sizeof(WidenRows)) {
        // What an earlier test left in the memory must not pass for the lost value.
        const Span<std::int64_t> first =
            static_cast<const WidenRows*>(launch.body)->outputs.of_step[0];
        fill_bytes(*real_, first, 0x55);
        --shorter.threads;
      }
      real_->run(shorter);
    }
    void record(Event& event) override { real_->record(event); }
    void follow(Event& event) override { real_->follow(event); }
    void finish() override { real_->finish(); }
    std::uintptr_t handle() override { return real_->handle(); }

   private:
    std::unique_ptr<Stream> real_;
  };

  Device* real_ = &test_device();
};

// Reads batches on a stream of its own, as a model would, and never waits for it until the end.
class Consumer {
 public:
  [[nodiscard]] std::uintptr_t handle() const { return stream_->handle(); }

  // Work that keeps the stream behind the host.
  void dawdle() {
    for (int i = 0; i < 4; ++i) fill_bytes(*stream_, ballast_.span(), 1);
  }

  void read(const TrainingBatch& batch) {
    for (const auto field : {batch.input_ids, batch.labels, batch.position_ids}) add(field);
    add(batch.cu_seqlens);
  }

  // As LoaderTest::append() lists them.
  Values finish() {
    stream_->finish();
    Values values;
    const std::string_view bytes(seen_.on_host().data(), used_);
    for (const auto& [at, count, width] : parts_) {
      for (std::size_t i = 0; i < count; ++i) {
        values.push_back(width == 8 ? number_at<std::int64_t>(bytes, at + (8 * i))
                                    : number_at<std::int32_t>(bytes, at + (4 * i)));
      }
    }
    parts_.clear();
    used_ = 0;
    return values;
  }

 private:
  template <typename T>
  void add(std::span<T> field) {
    copy(*stream_, seen_.span().part(used_, field.size_bytes()),
         Span<T>(field.data(), field.size()).template as<const char>());
    parts_.push_back({used_, field.size(), sizeof(T)});
    used_ += field.size_bytes();
  }

  PinnedArray<char> seen_{test_device(), 2 << 20};
  DeviceArray<char> ballast_{test_device(), test_device().info().is_emulated ? 1U << 20 : 1U << 28};
  std::vector<std::array<std::size_t, 3>> parts_;
  std::size_t used_ = 0;
  std::unique_ptr<Stream> stream_ = test_device().new_stream();
};

class GpuLoader : public loader::LoaderTest {
 protected:
  void SetUp() override {
    LoaderTest::SetUp();
    chosen.seq_len = 61;
    chosen.batch_size = 5;
    chosen.epochs = 1;
  }

  Loader on_gpu(Route route) {
    Loader made = loader();
    GpuBatches::attach(made, device, route);
    return made;
  }

  Values rest_on_gpu(Loader& made) {
    while (const auto batch = GpuBatches::next(made, consumer.handle())) consumer.read(*batch);
    return consumer.finish();
  }

  WatchedDevice device;
  Consumer consumer;
};

TEST(GpuWidener, MakesWhatTheRowWriterDoesOfRandomRows) {
  std::mt19937_64 random(11);  // NOLINT(bugprone-random-generator-seed)
  for (int trial = 0; trial < 60; ++trial) {
    const LoaderOptions options{.seq_len = 1 + (random() % 40),
                                .batch_size = 1 + (random() % 6),
                                .shift_labels = trial % 2 == 1,
                                .fields = {trial % 5 != 0, trial % 7 != 0, trial % 3 != 0}};
    const auto written = [&, seed = random()](std::size_t values) {
      std::mt19937_64 same(seed);
      loader::RowWriter writer(options, options.batch_size, 7,
                               std::make_shared<loader::BatchMemory>(values));
      for (std::uint64_t row = 0; row < options.batch_size; ++row) {
        std::vector<std::uint64_t> starts;
        const std::uint64_t capacity = loader::row_capacity(options);
        for (auto left = std::min(capacity, same() % (2 * capacity)); left != 0;) {
          const std::uint64_t count = 1 + (same() % left);
          starts.push_back(writer.filled());
          for (std::uint64_t at = 1; at < count; ++at) {
            while (same() % 5 == 0) starts.push_back(writer.filled() + at);
          }
          const auto type = static_cast<loader::TokenType>(same() % 6);
          loader::with_token_type(type, [&]<typename T>(T) {
            std::vector<T> ids(count);
            for (T& id : ids) id = same() & std::numeric_limits<T>::max() & INT32_MAX;
            writer.add_tokens(ids.data(), type, count);
          });
          std::vector<std::uint8_t> marks(count);
          for (std::uint8_t& mark : marks) mark = same() % 2;
          if (options.fields.labels && same() % 2 == 0) writer.mask_labels(marks);
          left -= count;
        }
        writer.end_row(starts);
      }
      return writer.finish();
    };
    Widener widener(test_device(), batch_layout(options, 1, 7, std::uint64_t{1} << 31), 1);
    Widener::Launched launched = widener.begin(1);
    widener.widen(launched,
                  widener.send(launched, loader::narrow_rows(written(loader::kNarrowBatch))));
    EXPECT_FALSE(Widener::has_unknown_id(launched));
    // It compares every field, as a later test shows.
    EXPECT_NO_THROW(widener.hand_over(launched, [&] {
      return written(loader::batch_values(options, options.batch_size));
    })) << trial;
  }
}

TEST(GpuWidener, ReportsIdsThatAreNegativeOrTooLarge) {
  Widener widener(test_device(), batch_layout({.seq_len = 1, .batch_size = 1}, 1, 0, 300), 1);
  const auto is_unknown = [&](loader::TokenType type, std::int64_t id) {
    loader::NarrowRows narrow;
    narrow.add_tokens(&id, type, 1);
    narrow.end_row(std::vector<std::uint64_t>{0});
    const Widener::Launched launched = widener.begin(1);
    widener.widen(launched, widener.send(launched, narrow));
    return Widener::has_unknown_id(launched);
  };
  EXPECT_TRUE(is_unknown(loader::TokenType::kUint16, 300));
  EXPECT_TRUE(is_unknown(loader::TokenType::kInt8, -1));
  EXPECT_FALSE(is_unknown(loader::TokenType::kUint8, 255));
  EXPECT_FALSE(is_unknown(loader::TokenType::kInt64, 299));
  EXPECT_TRUE(is_unknown(loader::TokenType::kInt64, std::int64_t{1} << 32));
}

TEST_F(GpuLoader, EveryRouteGivesTheCpusBatches) {
  for (const Packing packing : {Packing::kConcat, Packing::kBestFit, Packing::kPad}) {
    for (const Shuffle shuffle : {Shuffle::kGlobal, Shuffle::kBlock, Shuffle::kNone}) {
      chosen.packing = packing;
      chosen.shuffle = shuffle;
      chosen.batch_size = 17;
      chosen.shift_labels = !chosen.shift_labels;
      chosen.prefetch = (chosen.prefetch + 1) % 4;
      chosen.threads = 1 + (chosen.threads % 2);
      const Values expected = rest_of(loader());
      ASSERT_FALSE(expected.empty());
      for (const Route route : kRoutes) {
        Loader made = on_gpu(route);
        EXPECT_EQ(rest_on_gpu(made), expected) << static_cast<int>(route);
      }
    }
  }
}

TEST_F(GpuLoader, TheKernelFollowsEveryMixtureFarIntoARun) {
  chosen.epochs.reset();
  chosen.steps = (std::uint64_t{1} << 55) + 20;
  chosen.world_size = 3;
  chosen.rank = 2;
  for (const Mix mix : {Mix::kInterleave, Mix::kConcat, Mix::kWeights}) {
    chosen.mix = mix;
    if (mix == Mix::kWeights) {
      chosen.weights = {0.3, 0.7, 0.01};
      chosen.schedule = {{9, {1, 0, 0}}, {*chosen.steps - 7, {2, 1, 5}}};
    }
    const auto near_the_end = [&] {
      Loader made(
          {{out()}, {.path = out() / "train", .resample = 31}, {.path = out(), .resample = 200}},
          chosen);
      made.start_epoch(3);
      made.skip(*chosen.steps - 20);
      return made;
    };
    Loader made = near_the_end();
    GpuBatches::attach(made, device, Route::kResident);
    EXPECT_EQ(rest_on_gpu(made), rest_of(near_the_end()));
  }
}

TEST_F(GpuLoader, AStateCountsWhatWasHandedOutAndServesTheCpu) {
  for (const Route route : kRoutes) {
    Loader made = on_gpu(route);
    for (int step = 0; step < 3; ++step) GpuBatches::next(made, 0);
    made.skip(2);
    GpuBatches::next(made, 0);
    ASSERT_EQ(made.step(), 6);
    Loader resumed = loader();
    resumed.load_state(made.state());
    EXPECT_EQ(rest_on_gpu(made), rest_of(std::move(resumed)));
  }
}

TEST_F(GpuLoader, MemoryIsReusedOnlyAfterASlowConsumerHasReadIt) {
  chosen.epochs = 5;
  chosen.fields.cu_seqlens = false;  // With them, the host waits for each launch.
  const Values expected = rest_of(loader());
  for (const Route route : kRoutes) {
    Loader made = on_gpu(route);
    int when_warm = 0;
    while (const auto batch = GpuBatches::next(made, consumer.handle())) {
      consumer.dawdle();
      consumer.read(*batch);
      if (made.step() == 4) when_warm = device.allocations;
    }
    ASSERT_GT(made.step(), 6 * kMostStepsALaunch);
    EXPECT_EQ(device.allocations, when_warm) << static_cast<int>(route);
    EXPECT_EQ(consumer.finish(), expected) << static_cast<int>(route);
  }
}

TEST_F(GpuLoader, BatchesMayBeKeptOrOutliveTheLoaderAndEndOnAnyThread) {
  chosen.epochs = 3;
  const Values expected = rest_of(loader());
  for (const Route route : kRoutes) {
    std::vector<TrainingBatch> kept;
    {
      Loader made = on_gpu(route);
      while (auto batch = GpuBatches::next(made, consumer.handle())) {
        kept.push_back(std::move(*batch));
      }
    }
    EXPECT_EQ(device.allocations - device.releases, kept.size());
    consumer.dawdle();
    for (const TrainingBatch& batch : kept) consumer.read(batch);
    std::thread([&kept] { kept.clear(); }).join();
    EXPECT_EQ(device.allocations, device.releases);
    EXPECT_EQ(consumer.finish(), expected);
  }
}

TEST_F(GpuLoader, AWrongFirstBatchIsAnErrorEachTime) {
  device.loses_threads = true;
  chosen.prefetch = 0;
  for (const Route route : {Route::kCopy, Route::kResident}) {
    Loader made = on_gpu(route);
    for (int again = 0; again < 2; ++again) {
      EXPECT_THAT([&] { GpuBatches::next(made, 0); },
                  ThrowsMessage<Error>(HasSubstr("differs from the CPU's in input_ids")));
    }
    EXPECT_EQ(made.step(), 0);
  }
}

TEST_F(GpuLoader, DataThatDoesNotFitIsRefused) {
  // First the tokens don't fit, and then their tables.
  for (const std::uint64_t bytes : {1000, 21'000}) {
    device.most_free = bytes;
    EXPECT_THAT([&] { on_gpu(Route::kResident); }, ThrowsMessage<Error>(HasSubstr("MiB free")));
  }
  EXPECT_EQ(device.allocations, device.releases);
}

TEST_F(GpuLoader, AStreamGivesTheCpusBatches) {
  stream::Options options{.documents = {}, .batches = chosen, .buffer_tokens = 900};
  options.batches.shuffle = Shuffle::kBlock;
  options.batches.shift_labels = true;
  const auto ignore = [](const std::string&) {};
  const auto open = [&] {
    const std::vector<std::string> inputs{out().parent_path() / "in"};
    return stream::Stream(std::make_unique<stream::Course>(
                              inputs, tokenizer(), options, EngineParts{}, [] {}, ignore),
                          ignore);
  };
  stream::Stream on_cpu = open();
  Values expected;
  while (const auto batch = on_cpu.next([] {})) append(*batch, expected);
  ASSERT_FALSE(expected.empty());

  stream::Stream narrow = open();
  StreamBatches batches(device, narrow.course());
  while (const auto batch = batches.next(narrow, [] {}, consumer.handle())) {
    consumer.dawdle();
    consumer.read(*batch);
  }
  EXPECT_EQ(consumer.finish(), expected);
}

}  // namespace
}  // namespace tokenmill::gpu
