#include <fcntl.h>
#include <gmock/gmock.h>

#include <fstream>
#include <future>
#include <random>
#include <stdexcept>

#include "loader/data/guarded_mapping.h"
#include "loader/internals.h"
#include "loader/io/latencies.h"
#include "loader/io/random_reads.h"
#include "loader/io/read_queue.h"
#include "loader/remote/cache_folder.h"
#include "loader/remote/waiting.h"
#include "loader_fixture.h"

namespace tokenmill::loader {
namespace {

namespace fs = std::filesystem;

constexpr std::array kPaths{Io::kMmap, Io::kPread, Io::kIoUring};

// Serves s3://bucket from a folder, and never answers for the files that end as its last argument.
constexpr const char* kFetcher = R"(
import os, struct, sys
while head := os.read(0, 16):
    most, length = struct.unpack("=QQ", head)
    path = os.read(0, length).decode().replace("s3://bucket", sys.argv[1])
    if not path.endswith(sys.argv[2]):
        with open(path, "rb") as file:
            part = file.read(min(most, 1 << 20))
        os.write(0, struct.pack("=qq", os.path.getsize(path), len(part)) + part)
)";

class StorageTest : public LoaderTest {
 protected:
  [[nodiscard]] fs::path noise(std::size_t bytes) const {
    std::mt19937_64 random(bytes);
    std::string content(bytes, '\0');
    for (char& byte : content) byte = static_cast<char>(random());
    std::ofstream(out() / "noise") << content;
    return out() / "noise";
  }

  [[nodiscard]] Loader remote(const std::string& stalled = "none",
                              const std::function<void()>& poll = {}) const {
    return Internals::open({{"s3://bucket"}}, chosen,
                           {"python3", "-IS", "-c", kFetcher, out(), stalled}, poll);
  }
};

bool is_ring_refused(Loader& loader) {
  return testing::Value(loader.take_warnings(),
                        testing::Contains(testing::HasSubstr("io_uring is refused")));
}

TEST(Latencies, GivesQuantilesToWithinTwoPercent) {
  Latencies latencies;
  for (std::uint64_t i = 1; i <= 1000; ++i) latencies.add(i * 1000);
  EXPECT_NEAR(latencies.seconds_at(0.5), 500e-6, 10e-6);
  EXPECT_NEAR(latencies.seconds_at(0.99), 990e-6, 20e-6);
}

TEST_F(StorageTest, EveryQueueReadsAnyRangeAndFailsPastTheEnd) {
  const fs::path path = noise(100'001);
  const std::string content = read_file(path);
  std::mt19937_64 random(content.size());
  const MappedReads mapped_reads;
  for (const Io io : kPaths) {
    Warnings warnings;
    const auto file = open_file(path, {io, &warnings});
    std::vector<std::pair<std::uint64_t, std::string>> reads(7);
    const auto queue = new_read_queue({io, &warnings}, reads.size());
    ASSERT_EQ(queue->depth(), io == Io::kIoUring ? reads.size() : 1) << "io_uring is refused";
    for (int round = 0; round < 40; ++round) {
      for (std::size_t tag = 0; tag < queue->depth(); ++tag) {
        auto& [offset, bytes] = reads[tag];
        offset = random() % content.size();
        bytes.assign(1 + (random() % 20'000), '\0');
        queue->start(*file, offset, bytes, tag);
      }
      for (std::size_t i = 0; i < queue->depth(); ++i) {
        const ReadQueue::Done done = queue->finish();
        const auto& [offset, bytes] = reads.at(done.tag);
        ASSERT_EQ(done.failure != nullptr, offset + bytes.size() > content.size());
        ASSERT_TRUE(done.failure || bytes == content.substr(offset, bytes.size()));
      }
    }
  }
}

TEST_F(StorageTest, EveryPathGivesTheSameBatchesOnThreadsThatAreCutOff) {
  for (const Packing packing : {Packing::kConcat, Packing::kBestFit, Packing::kPad}) {
    chosen.packing = packing;
    chosen.io = Io::kAuto;
    const Values expected = rest_of(loader());
    chosen.threads = 3;
    for (const Io io : kPaths) {
      chosen.io = io;
      Loader reader = loader();
      ASSERT_FALSE(is_ring_refused(reader));
      Values values;
      for (int step = 0; step < 9; ++step) {
        if (const auto batch = reader.next()) append(*batch, values);
        if (step % 3 == 0) reader.load_state(reader.state());  // With reads in flight.
      }
      EXPECT_EQ(rest_of(std::move(reader), values), expected);
    }
  }
}

TEST_F(StorageTest, LoadersThatEvictEachOthersShardsGiveTheLocalBatches) {
  chosen.shuffle = Shuffle::kBlock;
  chosen.window = 1;
  chosen.epochs = 2;
  chosen.threads = 2;
  chosen.cache_size = 6000;
  const Values expected = rest_of({{{out()}}, chosen});
  std::vector<std::future<Values>> results;
  for (const Io io : kPaths) {
    chosen.io = io;
    results.push_back(std::async(
        std::launch::async, [](Loader loader) { return rest_of(std::move(loader)); }, remote()));
  }
  for (std::future<Values>& result : results) EXPECT_EQ(result.get(), expected);
  std::uint64_t cached = 0;
  for (const auto& entry : fs::recursive_directory_iterator(chosen.cache_dir)) {
    if (entry.is_regular_file()) cached += entry.file_size();
  }
  EXPECT_THAT(cached, testing::AllOf(testing::Gt(0), testing::Le(chosen.cache_size)));
}

TEST_F(StorageTest, AWaitForAShardCanBeStopped) {
  chosen.threads = 2;
  for (const Io io : {Io::kPread, Io::kIoUring}) {
    chosen.io = io;
    int polls_left = -1;
    Loader reader = remote(".bin", [&polls_left] {
      if (--polls_left == 0) throw std::domain_error("stop");
    });
    polls_left = 5;
    EXPECT_THROW(reader.next(), std::domain_error);
    EXPECT_EQ(reader.step(), 0);
  }
}

TEST_F(StorageTest, AFileIsNotRenamedWhileAnotherProcessCountsTheCache) {
  const fs::path named = chosen.cache_dir / "0123456789abcdef.file";
  Admission admission(chosen.cache_dir, named.filename());
  ASSERT_EQ(admission.reserve(10, 100, false), Admission::Room::kFree);
  const File locks(chosen.cache_dir / "locks", O_RDWR);
  struct flock room{};
  room.l_type = F_WRLCK;
  room.l_len = 1;
  ASSERT_EQ(::fcntl(locks.descriptor(), F_OFD_SETLK, &room), 0);
  const std::function<void()> end_count = [&] {
    EXPECT_FALSE(fs::exists(named));
    room.l_type = F_UNLCK;
    ::fcntl(locks.descriptor(), F_OFD_SETLK, &room);
  };
  const Waiting waiting(end_count);
  admission.finish();
  EXPECT_EQ(room.l_type, F_UNLCK);
  EXPECT_TRUE(fs::exists(named));
}

TEST_F(StorageTest, AColdTrialReadsEachBlockOnce) {
  ReadTrial trial{
      .files = {noise((50 * 4096) + 1)}, .block_bytes = 4096, .depth = 4, .seconds = 60};
  for (const Io io : kPaths) {
    trial.io = io;
    const ReadFigures figures = time_random_reads(trial, [] {});
    EXPECT_EQ(figures.reads, 50);
    EXPECT_EQ(figures.threads, io == Io::kIoUring ? 1 : 4);
    EXPECT_LE(figures.median_latency, figures.p99_latency);
  }
}

}  // namespace
}  // namespace tokenmill::loader
