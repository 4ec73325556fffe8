#include <gmock/gmock.h>
#include <unistd.h>

#include <latch>
#include <random>
#include <stdexcept>
#include <thread>

#include "loader/share/shared_work.h"

// Locks belong to open files and not to processes, so threads with a SharedWork each act as jobs
// do.
namespace tokenmill::loader {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::size_t kPieceBytes = 40'000;

std::string piece_number(int n) {
  std::string bytes = std::to_string(n);
  bytes.resize(kPieceBytes, static_cast<char>(n));
  return bytes;
}

struct Job {
  explicit Job(const ShareLimits& limits, const char* key = "key") : work(key, warnings, limits) {}

  std::string get(
      int n, const std::function<void()>& while_making = [] {},
      const std::function<void()>& poll = [] {}) {
    std::string bytes;
    const auto make = [&] {
      while_making();
      bytes = piece_number(n);
      return std::vector{std::string_view(bytes).substr(0, 9), std::string_view(bytes).substr(9)};
    };
    work.get({std::to_string(n), [&](const SharedWork::Bytes& got) { bytes = got->bytes(); }, make},
             poll);
    return bytes;
  }

  Warnings warnings;
  SharedWork work;
};

class ShareTest : public testing::Test {
 protected:
  ShareTest() { fs::create_directories(limits.root); }
  ~ShareTest() override {
    std::error_code ignored;
    fs::remove_all(limits.root, ignored);
  }

  [[nodiscard]] fs::path folder() const { return *fs::directory_iterator(limits.root); }

  // Runs `meanwhile` while another job is stuck in making piece 1.
  void with_stuck_maker(const std::function<void()>& meanwhile) const {
    std::latch begun(1);
    std::latch released(1);
    const std::jthread stuck([&] {
      const auto hang = [&] {
        begun.count_down();
        released.wait();
      };
      EXPECT_EQ(Job(limits).get(1, hang), piece_number(1));
    });
    begun.wait();
    meanwhile();
    released.count_down();
  }

  ShareLimits limits{.root = fs::path(testing::TempDir()) / ("share-" + std::to_string(::getpid())),
                     .most_bytes = 100 * kPieceBytes,
                     .spare_bytes = 0};
};

TEST_F(ShareTest, JobsMakeEachPieceOnceBetweenThem) {
  constexpr int kJobs = 4;
  constexpr int kPieces = 60;
  Job keeper(limits);
  std::atomic<int> made = 0;
  {
    std::vector<std::jthread> threads;
    threads.reserve(kJobs);
    for (int i = 0; i < kJobs; ++i) {
      threads.emplace_back([&, i] {
        Job own(limits);
        Job& job = i < 2 ? keeper : own;  // Two threads of one job, and two other jobs.
        for (int n = 0; n < kPieces; ++n) EXPECT_EQ(job.get(n, [&] { ++made; }), piece_number(n));
      });
    }
  }
  // On a busy machine, a job may lose patience with another.
  EXPECT_GE(made, kPieces);
  EXPECT_LE(made, kPieces + 10);
  EXPECT_EQ(keeper.work.stats().made + keeper.work.stats().taken, 2 * kPieces);
}

TEST_F(ShareTest, JobsThatComeGoAndFailGetTheRightBytesAndLeaveNothing) {
  limits.most_bytes = 6 * kPieceBytes;
  const auto come_and_go = [&](unsigned seed) {
    std::mt19937 random(seed);
    const auto fail_at_times = [&] {
      if (random() % 5 == 0) throw std::domain_error("failed");
    };
    for (int life = 0; life < 40; ++life) {
      Job job(limits);
      for (int n = random() % 5, end = random() % 15; n < end;) {
        try {
          EXPECT_EQ(job.get(n, fail_at_times, fail_at_times), piece_number(n));
          ++n;
        } catch (const std::domain_error&) {
          continue;
        }
      }
      EXPECT_THAT(job.warnings.take(), IsEmpty());
    }
  };
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (unsigned seed = 0; seed < 4; ++seed) threads.emplace_back(come_and_go, seed);
  threads.clear();
  EXPECT_TRUE(fs::is_empty(limits.root));
}

TEST_F(ShareTest, AStuckMakerHoldsNobodyForLong) {
  Job job(limits);
  job.get(0);
  with_stuck_maker([&] {
    EXPECT_FALSE(job.work.try_get({"1", {}, {}}));
    EXPECT_THROW(job.get(1, [] {}, [] { throw std::domain_error("Ctrl-C"); }), std::domain_error);
    EXPECT_EQ(job.get(1), piece_number(1));
  });
  EXPECT_EQ(job.work.stats().made, 2);
}

TEST_F(ShareTest, TheOldestPiecesMakeRoomAndAllAreTheOwnersAlone) {
  limits.most_bytes = 32 * kPieceBytes;
  Job job(limits);
  for (int n = 0; n < 200; ++n) {
    job.get(n);
    std::uint64_t bytes = 0;
    for (const auto& file : fs::directory_iterator(folder())) {
      bytes += file.file_size();
      ASSERT_EQ(file.status().permissions() & ~fs::perms::owner_all, fs::perms::none);
    }
    ASSERT_LE(bytes, limits.most_bytes + (limits.most_bytes / 16));
  }
  EXPECT_EQ(fs::status(folder()).permissions(), fs::perms::owner_all);
  Job late(limits);
  late.get(199);
  EXPECT_EQ(late.work.stats().taken, 1);
  late.get(0);
  EXPECT_EQ(late.work.stats().made, 1);
}

TEST_F(ShareTest, AnotherKeyHasOtherPieces) {
  Job job(limits);
  Job other(limits, "other");
  job.get(0);
  other.get(0);
  EXPECT_EQ(other.work.stats().taken, 0);
}

TEST_F(ShareTest, AFolderThatOthersCanEnterIsNotUsed) {
  Job first(limits);
  first.get(0);
  fs::permissions(folder(), fs::perms::others_all, fs::perm_options::add);
  Job job(limits);
  EXPECT_THAT(job.warnings.take(), ElementsAre(HasSubstr("not a folder of this user's alone")));
  EXPECT_EQ(job.get(0), piece_number(0));
  EXPECT_EQ(job.work.stats().taken, 0);
}

TEST_F(ShareTest, GoesOnAloneAfterOneWarning) {
  const auto check = [](Job& job, const char* cause) {
    for (int n = 0; n < 3; ++n) EXPECT_EQ(job.get(n), piece_number(n));
    EXPECT_THAT(job.warnings.take(), ElementsAre(HasSubstr(cause)));
    EXPECT_FALSE(job.work.is_on());
  };
  Job removed(limits);
  fs::remove_all(folder());
  check(removed, "No such file");
  Job cramped({limits.root, kPieceBytes, 0});
  check(cramped, "over half");
  Job full({limits.root, limits.most_bytes, UINT64_MAX / 4});
  check(full, "--shm-size");
  Job homeless({limits.root / "missing"});
  check(homeless, "missing");
}

}  // namespace
}  // namespace tokenmill::loader
