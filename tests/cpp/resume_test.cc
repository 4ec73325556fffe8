#include <gtest/gtest.h>

#include <atomic>
#include <set>

#include "base/quoting.h"
#include "prepare_fixture.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

class Resume : public PrepareFixture {
 protected:
  // The shards that have a commit record.
  [[nodiscard]] std::set<std::string> committed() const {
    std::set<std::string> names;
    std::error_code missing;
    for (const auto& entry : fs::directory_iterator(out() / ".unfinished", missing)) {
      if (entry.path().extension() == ".commit") names.insert(entry.path().stem());
    }
    return names;
  }
};

TEST_F(Resume, AfterAnyFailedStepWritesOnlyWhatIsMissing) {
  write_input("small_1.jsonl", 20, 7);
  write_input("small_2.jsonl", 25, 7);
  std::size_t most_kept = 0;
  fail_every_step([&](unsigned variant) {
    const std::set<std::string> kept = committed();
    most_kept = std::max(most_kept, kept.size());
    return run(1 + (variant % 3), 1 + (variant * 97 % 1500), [&](Step, const fs::path& path) {
      EXPECT_FALSE(kept.contains(path.stem())) << path;
    });
  });
  EXPECT_GE(most_kept, 5);
}

TEST_F(Resume, AfterAnyFailedStepSkipsTheSameFiles) {
  options().on_bad_file = OnBadFile::kSkip;
  write_input("a_bad_in_pieces.jsonl", 90, 2);
  write_input("small_1.jsonl", 8, 7);
  write_input("small_2_bad.jsonl", 44, 2);
  write_input("small_3.jsonl", 8, 7);
  fail_every_step([&](unsigned variant) { return run(1 + (variant % 3), 300); });
  EXPECT_NE(snapshot().at("manifest.json").find("22 of 44 records are bad"), std::string::npos);
}

TEST_F(Resume, AfterAnyFailedStepCutsAndSplitsAtTheSamePlace) {
  write_input("more.jsonl", 60, 20);
  options().max_tokens = 5000;
  options().val_fraction = 0.3;
  fail_every_step(
      [&](unsigned variant) { return run(1 + (variant % 3), 1 + (variant * 97 % 900)); });
  EXPECT_TRUE(snapshot().contains("val/000000-000000.bin"));
}

TEST_F(Resume, AfterAnyFailedStepShufflesTheSame) {
  options().shuffle = 7;
  fail_every_step([&](unsigned variant) {
    options().memory = 500 * (1 + variant % 40);
    const Snapshot resumed = run(1 + (variant % 3), 1 + (variant * 97 % 900));
    options().memory = PrepareOptions().memory;
    return resumed;
  });
}

// A power cut loses whatever has not been synced.
TEST_F(Resume, NothingIsNamedBeforeItIsOnDisk) {
  std::set<std::string> unsynced_files;
  std::set<fs::path> unsynced_folders;
  int claims = 0;
  options().runner = Runner::kSingle;
  run(1, 700, [&](Step step, const fs::path& path) {
    if (step == Step::kCreate || step == Step::kAppend) unsynced_files.insert(path.stem());
    if (step == Step::kSync) unsynced_files.erase(path.stem());
    if (step == Step::kSyncFolder) unsynced_folders.erase(path);
    if (step != Step::kRename) return;
    EXPECT_FALSE(unsynced_files.contains(path.filename())) << path;
    if (path.extension() == ".commit" || path.filename() == "manifest.json") {
      EXPECT_EQ(unsynced_folders, std::set<fs::path>()) << path;
      ++claims;
    }
    unsynced_folders.insert(path.parent_path());
  });
  EXPECT_EQ(unsynced_folders, std::set<fs::path>());
  EXPECT_GT(claims, 3);
}

TEST_F(Resume, AnInputThatChangesDuringTheRunIsNeitherUsedNorSkipped) {
  options().on_bad_file = OnBadFile::kSkip;
  const auto rewrite = [this](Step step, const fs::path& path) {
    if (step == Step::kRename && path.filename() == "run.json") write_input("in.jsonl", 101, 30);
  };
  try {
    run(2, 700, rewrite);
    FAIL() << "the run went on";
  } catch (const Error& error) {
    EXPECT_NE(std::string(error.what()).find("in.jsonl: it changed"), std::string::npos);
  }
}

}  // namespace
}  // namespace tokenmill
