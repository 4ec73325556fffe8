#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <numeric>
#include <random>
#include <set>

#include "base/quoting.h"
#include "engine/dedup/clusters.h"
#include "engine/dedup/sorter.h"
#include "prepare_fixture.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

class OutOfCore : public testing::Test {
 protected:
  // The lines are any function of the documents.
  static Link link(std::uint64_t one, std::uint64_t other) {
    return {std::max(one, other), std::min(one, other), (3 * std::min(one, other)) + 1};
  }

  std::vector<Link> clusters(const std::vector<Link>& links, std::uint64_t memory) {
    std::vector<Link> found;
    find_clusters(
        workspace_, memory, [&](const TakeLink& take) { std::ranges::for_each(links, take); },
        [&](const Link& root) { found.push_back(root); });
    return found;
  }

  // By a search from each document that no earlier one has reached.
  static std::vector<Link> searched(const std::vector<Link>& links) {
    std::map<std::uint64_t, std::vector<std::uint64_t>> neighbors;
    for (const Link& each : links) {
      neighbors[each[0]].push_back(each[1]);
      neighbors[each[1]].push_back(each[0]);
    }
    std::set<std::uint64_t> reached;
    std::vector<Link> found;
    for (const auto& [root, unused] : neighbors) {
      for (std::vector waiting{root}; !waiting.empty();) {
        const std::uint64_t document = waiting.back();
        waiting.pop_back();
        if (!reached.insert(document).second) continue;
        if (document != root) found.push_back(link(document, root));
        waiting.insert(waiting.end(), neighbors[document].begin(), neighbors[document].end());
      }
    }
    std::ranges::sort(found);
    return found;
  }

  std::uint64_t spilled() const { return meters_.spilled_bytes; }
  Workspace& workspace() { return workspace_; }

  std::mt19937_64 random{1};  // NOLINT(bugprone-random-generator-seed)

 private:
  Job job_;
  Meters meters_{0};
  Workspace workspace_{job_, meters_};
};

TEST_F(OutOfCore, SortsLikeASet) {
  for (const std::uint64_t mask : {0UL, 3UL, 0xFF00000000FFUL, UINT64_MAX}) {
    for (const std::uint64_t memory : {1, 300'000, 1 << 30}) {
      Sorter<3> sorter(workspace(), memory);
      std::set<Record<3>> expected;
      for (int i = 0; i < 20'000; ++i) {
        const Record<3> record{random() & mask, random() % 50, random() & mask};
        sorter.add(record);
        expected.insert(record);
      }
      for (const Record<3>& record : expected) {
        const Record<3>* const next = sorter.next();
        ASSERT_TRUE(next != nullptr && *next == record) << mask << ' ' << memory;
      }
      EXPECT_EQ(sorter.next(), nullptr);
    }
  }
  EXPECT_GT(spilled(), 0);
}

TEST_F(OutOfCore, FindsTheClustersOfRandomGraphs) {
  for (const std::uint64_t documents : {300, 3000, 8000, 30'000}) {
    std::vector<Link> links;
    while (links.size() < 4000) {
      const std::uint64_t one = random() % documents;
      if (const std::uint64_t other = random() % documents; one != other) {
        links.push_back(link(one, other));
      }
    }
    for (const std::uint64_t memory : {1, 100'000, 1 << 30}) {
      EXPECT_EQ(clusters(links, memory), searched(links)) << documents << ' ' << memory;
    }
  }
}

TEST_F(OutOfCore, AChainTakesLittleMoreThanLinearWork) {
  const auto work_for_chain = [this](std::size_t documents) {
    std::vector<std::uint64_t> order(documents);
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), random);
    std::vector<Link> links;
    for (std::size_t i = 1; i < documents; ++i) links.push_back(link(order[i - 1], order[i]));
    std::shuffle(links.begin(), links.end(), random);
    const std::uint64_t before = spilled();
    EXPECT_EQ(clusters(links, 500'000), searched(links));
    return spilled() - before;
  };
  // Quadratic work would be 64 times as much.
  EXPECT_LT(work_for_chain(120'000), 32 * work_for_chain(15'000));
}

using Dedup = PrepareFixture;

TEST_F(Dedup, AfterAnyFailedStepGivesTheSameBytes) {
  options().dedup = "exact,minhash,paragraphs";
  options().set = {"minhash.words=1,minhash.bands=2,paragraphs.min_chars=40"};
  options().on_bad_file = OnBadFile::kSkip;
  write_input("a_bad.jsonl", 24, 2);
  write_input("in.jsonl", 20, 7);
  write_input("small.jsonl", 8, 7);
  fail_every_step([&](unsigned fatal) { return run(1 + (fatal % 3), 1 + (fatal * 97 % 1500)); });
  const std::string duplicates = snapshot().at("duplicates.jsonl");
  EXPECT_NE(duplicates.find("small.jsonl"), std::string::npos);
  EXPECT_EQ(duplicates.find("a_bad.jsonl"), std::string::npos);
}

TEST_F(Dedup, SigningResumesBetweenAnyTwoBatches) {
  options().dedup = "exact";
  options().max_rows = 97;
  options().shard_size = 1500;
  const Snapshot expected = run(1, 1 << 20);
  for (const std::size_t batch_bytes : {1, 100, 333, 700}) {
    fs::remove_all(out());
    // Each attempt commits one record more.
    for (std::size_t attempt = 0; !fs::exists(out() / "manifest.json"); ++attempt) {
      std::atomic<int> records = 0;
      const auto fail = [&](Step step, const fs::path& path) {
        if (step != Step::kRename || path.extension() != ".commit" || records++ == 0) return;
        throw system_failure(path, "write it", ENOSPC);
      };
      try {
        run(1, batch_bytes * (1 + (attempt % 3)), fail);
      } catch (const SystemError& error) {
        ASSERT_LT(attempt, 100) << error.what();
      }
    }
    EXPECT_EQ(snapshot(), expected) << batch_bytes;
  }
}

}  // namespace
}  // namespace tokenmill
