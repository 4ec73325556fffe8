#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <filesystem>
#include <thread>

#include "gpu_reads_fixture.h"
#include "mock_cufile.h"

namespace tokenmill::gpu {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class WithMock : public GpuReadsFixture {
 protected:
  WithMock() {
    options.way = ReadWay::kCuFile;
    options.cufile = &mock.api;
  }
  void TearDown() override { reader.reset(); }

  MockCuFile mock{device};
};

// NOLINTNEXTLINE(misc-multiple-inheritance): GoogleTest's way to give a fixture a parameter.
class GpuReads : public WithMock, public testing::WithParamInterface<ReadWay> {
 protected:
  GpuReads() { options.way = GetParam(); }
};

std::string name_of(const testing::TestParamInfo<ReadWay>& way) {
  return std::array{"Copy", "CuFile", "Queue"}[way.index];
}

INSTANTIATE_TEST_SUITE_P(Gpu, GpuReads,
                         testing::Values(ReadWay::kCopy, ReadWay::kCuFile, ReadWay::kGpuQueue),
                         name_of);

TEST_P(GpuReads, RandomRangesEqualTheFiles) {
  for (const std::size_t bytes : {0, 1, 511, 4096, 4097}) add_file(bytes);
  add_file(200'003);
  add_file(150'001, Io::kIoUring);
  for (const Io io : {Io::kPread, Io::kIoUring}) {
    options.io = io;
    make_reader();
    read({});
    for (const std::uint64_t most : {40, 700, 5000}) read(random_ranges(100, most));
    read(random_ranges(10, 200'000));
    EXPECT_EQ(reader->stats().ranges, 310U);
    EXPECT_GT(reader->stats().gpu_seconds, 0);
  }
}

TEST_P(GpuReads, EveryAlignmentOfSourceAndDestination) {
  add_file(1024);
  make_reader();
  Ranges ranges;
  for (std::uint64_t n = 0; n < 512; ++n) {
    ranges.push_back({0, 490 + (n % 16), 30 + (n % 37), (n * 96) + (n / 16 % 16)});
  }
  read(ranges);
}

TEST_P(GpuReads, RangesSideBySideWithTheUsualOptions) {
  add_file(300'000);
  options = {.way = GetParam(), .cufile = &mock.api, .gpu_cache_bytes = 1 << 20};
  make_reader();
  Ranges ranges;
  for (std::uint64_t row = 0; row < 20; ++row) {
    ranges.push_back({0, random() % 290'000, 4098, 6 + (row * 4098)});
  }
  read(ranges);
  EXPECT_EQ(reader->stats().bytes, 20U * 4098);
}

TEST_P(GpuReads, ManyUnderWayOnTwoStreamsEachHaveTheirOwnOutcome) {
  add_file(50'000);
  make_reader();
  const std::array streams = {device.new_stream(), device.new_stream()};
  std::vector<Ranges> reads;
  std::vector<DeviceArray<std::byte>> results;
  for (std::size_t n = 0; n < 12; ++n) {
    reads.push_back(random_ranges(30, 3000));
    if (n == 5) reads.back().back().offset = 50'001;
    results.push_back(start(reads.back(), *streams[n % 2]));
  }
  for (std::size_t n = 0; n < reads.size(); ++n) {
    if (n == 5) {
      EXPECT_THROW(reader->finish(), Error);
      continue;
    }
    // The stream alone orders the bytes.
    EXPECT_TRUE(holds(results[n], reads[n], *streams[n % 2])) << n;
    reader->finish();
  }
  EXPECT_THROW(reader->finish(), UsageError);
}

TEST_P(GpuReads, MoreFilesThanMayBeOpenAtOnce) {
  for (std::size_t file = 0; file < 300; ++file) write_file(file, 100);
  rlimit before{};
  ::getrlimit(RLIMIT_NOFILE, &before);
  const auto descriptors = std::filesystem::directory_iterator("/proc/self/fd");
  const rlimit low{100 + static_cast<rlim_t>(std::ranges::distance(descriptors)), before.rlim_max};
  ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &low), 0);
  reader = new_device_reader(
      device, [this](std::uint32_t file) { return loader::open_file(path_of(file)); }, options);
  read(random_ranges(600, 100));
  ::setrlimit(RLIMIT_NOFILE, &before);
}

TEST_P(GpuReads, FailuresNameTheFileAndLeaveTheReaderUsable) {
  add_file(20'000);
  add_file(20'000);
  make_reader();
  read({{0, 0, 100, 0}, {1, 0, 100, 100}});
  EXPECT_THAT(failure_of({{1, 19'990, 11, 0}}), HasSubstr("file1: it has 20000 bytes, too few"));
  EXPECT_THAT(failure_of({{1, ~std::uint64_t{0}, 2, 0}}), HasSubstr("too few"));

  const DeviceArray<std::byte> small(device, 10);
  reader->start(*stream, Ranges{{0, 0, 5, 6}}, small.span());
  EXPECT_THROW(reader->finish(), UsageError);
  reader->start(*stream, Ranges{{9, 0, 5, 0}}, small.span());
  EXPECT_THROW(reader->finish(), std::out_of_range);

  std::filesystem::resize_file(path_of(1), 8192);
  for (const std::uint64_t offset : {0, 5000, 15'000}) {  // Cached, still there, and gone.
    EXPECT_THAT(failure_of({{1, offset, 100, 0}}), HasSubstr("file1: it changed"));
  }
  write_file(1, 30'000);
  files[1] = loader::open_file(path_of(1));
  read({{1, 0, 100, 0}});
  read(random_ranges(50, 3000));
}

TEST_P(GpuReads, TheFirstReadIsComparedWithTheCpus) {
  add_file(1000);
  std::atomic<char> reads = 0;
  watch(0,
        [&](std::span<char> bytes) { bytes.back() = static_cast<char>(bytes.back() ^ ++reads); });
  make_reader();
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_THAT(failure_of({{0, 900, 100, 3}}),
                AllOf(HasSubstr("file0: what "), HasSubstr("byte 900 on differs")));
  }
}

class GpuCuFile : public WithMock {
 protected:
  GpuCuFile() { add_file(40'000); }

  std::string mode_after_a_read() {
    make_reader();
    EXPECT_EQ(reader->stats().mode, "unknown");
    read(random_ranges(5, 1000));
    std::string mode = reader->stats().mode;
    EXPECT_EQ(reader->take_warnings().size(), mode == "direct" ? 0U : 1U) << mode;
    return mode;
  }
};

TEST_F(GpuCuFile, OnlyItsCountersShowThatItIsDirect) {
  mock.properties.driver_major = 2;
  EXPECT_EQ(mode_after_a_read(), "direct");
  mock.counter = &CuFileGpuCounters::posix_reads;
  EXPECT_EQ(mode_after_a_read(), "compatibility");
  mock.counter = &CuFileGpuCounters::peer_reads;
  mock.version = 1200;
  EXPECT_EQ(mode_after_a_read(), "direct");
  mock.version = 1210;
  EXPECT_EQ(mode_after_a_read(), "unknown");
  mock.version = 1150;
  mock.counter = nullptr;
  EXPECT_EQ(mode_after_a_read(), "unknown");
}

TEST_F(GpuCuFile, WithoutCountersOnlyTheLackOfARouteIsKnown) {
  mock.api.get_statistics = nullptr;
  EXPECT_EQ(mode_after_a_read(), "compatibility");
  mock.properties.storage_flags = CuFileProperties::kPeerStorage;
  EXPECT_EQ(mode_after_a_read(), "unknown");
  mock.properties = {};
  mock.properties.driver_minor = 17;
  EXPECT_EQ(mode_after_a_read(), "unknown");
}

TEST_F(GpuCuFile, ALaterFallBackIsNoticed) {
  make_reader();
  read({{0, 0, 10, 0}});
  EXPECT_THAT(reader->take_warnings(), IsEmpty());
  mock.counter = &CuFileGpuCounters::posix_reads;
  read({{0, 0, 10, 0}});
  EXPECT_EQ(reader->stats().mode, "mixed");
  EXPECT_THAT(reader->take_warnings(), ElementsAre(HasSubstr("1 direct reads and 1 through")));
}

TEST_F(GpuCuFile, AFileIsRegisteredOnceAndUntilItsOwnerClosesIt) {
  add_file(100);
  make_reader();
  for (int n = 0; n < 3; ++n) read({{0, 0, 10, 0}, {1, 0, 10, 10}});
  EXPECT_EQ(mock.registrations, 2U);
  files[0].reset();
  read({{1, 0, 10, 0}});
  EXPECT_EQ(mock.handles.size(), 1U);
}

TEST_F(GpuCuFile, ShortReadsAndUnregisteredMemoryStillWork) {
  mock.most_bytes = 4096;
  mock.memory_code = 5036;
  make_reader();
  read(random_ranges(10, 30'000));
}

TEST_F(GpuCuFile, TheStandardInputSurvivesItsStart) {
  const int flags = ::fcntl(STDIN_FILENO, F_GETFD);
  mock.api.open_driver = [] {
    ::close(STDIN_FILENO);
    return CuFileStatus{};
  };
  make_reader();
  EXPECT_EQ(::fcntl(STDIN_FILENO, F_GETFD), flags);
}

TEST_F(GpuCuFile, AStartThatNeverEndsIsRefused) {
  static std::atomic<bool> may_end = false;
  mock.api.open_driver = [] {
    while (!may_end) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    may_end = false;
    return CuFileStatus{};
  };
  options.cufile_patience = std::chrono::milliseconds(20);
  EXPECT_THAT([&] { make_reader(); },
              testing::ThrowsMessage<Refusal>(HasSubstr("has not started after 20 ms")));
  for (may_end = true; may_end;) std::this_thread::yield();
}

TEST_F(GpuCuFile, ItsFailuresAreExplained) {
  mock.open_code = 5001;
  EXPECT_THAT([&] { make_reader(); },
              testing::ThrowsMessage<Refusal>(HasSubstr("nvidia-fs is not loaded")));
  mock.open_code = 0;
  make_reader();
  const Ranges all = {{0, 0, 30'000, 0}, {0, 30'000, 10'000, 30'000}};
  mock.file_code = 5008;
  EXPECT_THAT(failure_of(all), HasSubstr("file0: cuFile refuses it: it doesn't support that file"));
  mock.file_code = 0;
  mock.read_failure = -1;
  EXPECT_THAT(failure_of(all), HasSubstr("file0: cannot read it with cuFile: Input/output error"));
  mock.read_failure = -5011;
  EXPECT_THAT(failure_of(all), HasSubstr("a call to CUDA failed (error 5011"));
  mock.read_failure = 0;
  mock.alters_bytes = true;
  EXPECT_THAT(failure_of(all), HasSubstr("differs from what the CPU reads"));
  mock.alters_bytes = false;
  read(all);
}

}  // namespace
}  // namespace tokenmill::gpu
