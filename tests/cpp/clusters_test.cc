#include "engine/overview/clusters.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <random>

#include "base/scratch_folder.h"

namespace tokenmill {
namespace {

TEST(Clusters, AreExactWithFarFewerCountersThanClusters) {
  // Clusters 1 to 5 have 600 duplicates for each of their number, and 20,000 others have one.
  std::vector<unsigned> kept;
  for (unsigned line = 1; line <= 5; ++line) kept.insert(kept.end(), 600UL * line, line);
  for (unsigned line = 100; line < 20'100; ++line) kept.push_back(line);
  std::ranges::shuffle(kept, std::mt19937(5));  // NOLINT(bugprone-random-generator-seed)
  const ScratchFolder folder({});
  const auto log = folder.path() / "duplicates.jsonl";
  {
    std::ofstream file(log);
    for (std::size_t i = 0; i < kept.size(); ++i) {
      file << R"({"file": "b", "line": )" << i << R"(, "id": "\"kept_file\": ", "kept_file": "a", )"
           << R"("kept_line": )" << kept[i] << "}\n";
    }
  }

  const std::vector<Cluster> clusters = largest_clusters(log, 5, [] {}, 64);
  ASSERT_EQ(clusters.size(), 5);
  for (unsigned i = 0; i < 5; ++i) {
    EXPECT_EQ(clusters[i].kept.line, 5 - i);
    EXPECT_EQ(clusters[i].duplicates, 600 * (5 - i));
    EXPECT_EQ(clusters[i].first_duplicates.at(0).line,
              std::ranges::find(kept, 5 - i) - kept.begin());
  }
}

}  // namespace
}  // namespace tokenmill
