#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <numeric>
#include <random>
#include <vector>

#include "gpu/device/launch.h"
#include "gpu/device/prefix_sums.h"
#include "gpu/device/prefix_sums_kernels.h"
#include "gpu/device/transfer.h"
#include "test_device.h"
#include "tokenmill/error.h"

namespace tokenmill::gpu {
namespace {

using Values = std::vector<std::uint32_t>;

Values random_values(std::size_t count) {
  std::mt19937 random(count);
  Values values(count);
  for (std::uint32_t& value : values) value = random() % 1000;
  return values;
}

Values sums_before(Values values) {
  std::exclusive_scan(values.begin(), values.end(), values.begin(), 0U);
  return values;
}

TEST(GpuDevice, PrefixSumsEqualTheStandardLibrarys) {
  Device& device = test_device();
  const auto stream = device.new_stream();
  for (const std::size_t count : {0, 1, 15, 16, 17, 256, 257, 4097, 100'003}) {
    const Values values = random_values(count);
    const auto array = upload<std::uint32_t>(device, *stream, values);
    const DeviceArray<std::uint32_t> scratch(device, prefix_sums_scratch(count));
    prefix_sums(*stream, array.span(), scratch.span());
    EXPECT_EQ(download(device, *stream, array.span()), sums_before(values)) << count;
  }
}

TEST(GpuDevice, TransfersLongerThanTheirPinnedBufferArriveWhole) {
  Device& device = test_device();
  const auto stream = device.new_stream();
  const Values values = random_values(4'500'000);
  const auto array = upload<std::uint32_t>(device, *stream, values);
  EXPECT_TRUE(download(device, *stream, array.span()) == values);
}

TEST(GpuDevice, AnEventOrdersABorrowedStream) {
  Device& device = test_device();
  const auto producer = device.new_stream();
  const auto owner = device.new_stream();
  const auto start = device.new_event(true);
  const auto ready = device.new_event(true);
  EXPECT_TRUE(ready->is_done());
  const Values values = random_values(300'000);
  const DeviceArray<std::uint32_t> scratch(device, prefix_sums_scratch(values.size()));
  const PinnedArray<std::uint32_t> result(device, values.size());
  for (const std::uintptr_t handle : {owner->handle(), std::uintptr_t{1}}) {
    const auto array = upload<std::uint32_t>(device, *producer, values);
    const auto consumer = device.borrow_stream(handle);
    producer->record(*start);
    prefix_sums(*producer, array.span(), scratch.span());
    producer->record(*ready);
    consumer->follow(*ready);
    copy(*consumer, result.span(), array.span());
    consumer->finish();
    EXPECT_TRUE(Values(result.on_host().begin(), result.on_host().end()) == sums_before(values));
    EXPECT_GT(ready->seconds_since(*start), 0);
  }
}

TEST(Emulator, RunsOutOfMemory) {
  const auto device = new_emulator(1000);
  {
    const DeviceArray<char> most(*device, 900);
    EXPECT_EQ(device->free_bytes(), 100);
    EXPECT_THAT([&] { return DeviceArray<char>(*device, 101); },
                testing::ThrowsMessage<Error>(testing::HasSubstr("out of memory")));
  }
  EXPECT_EQ(device->free_bytes(), 1000);
}

TEST(EmulatorDeathTest, FindsWhatWouldBeAFaultOnAGpu) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto device = new_emulator();
  const DeviceArray<std::uint32_t> array(*device, 32);
  EXPECT_DEATH(array.span()[0] = 1, "host code reads");
  EXPECT_DEATH(launch(*device->new_stream(), 2, SumTiles{array.span(), array.first(1)}),
               "out of range");
  EXPECT_DEATH(std::ignore = array.span().as<char>().part(1, 8).as<std::uint32_t>(), "misaligned");
}

TEST(DeviceNames, OthersAreRefused) {
  for (const char* name : {"", "cpu", "cuda:", "cuda:-1", "cuda:1x", "cuda0"}) {
    EXPECT_THROW(open_device(name), UsageError) << name;
  }
}

TEST(DeviceNames, AMissingGpuNamesTheFix) {
  EXPECT_THAT([] { open_device("cuda:999"); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("leave the device out")));
}

}  // namespace
}  // namespace tokenmill::gpu
