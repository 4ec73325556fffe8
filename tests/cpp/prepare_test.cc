#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <fstream>
#include <thread>

#include "prepare_fixture.h"
#include "tokenmill/dataset.h"
#include "tokenmill/verify.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

using Prepare = PrepareFixture;

TEST_F(Prepare, BatchesAndWorkersLeaveNoTrace) {
  const Snapshot expected = run(1, 1 << 20);
  for (const unsigned workers : {1, 2, 7}) {
    for (const std::size_t batch_bytes : {1, 64, 700}) {
      fs::remove_all(out());
      EXPECT_EQ(run(workers, batch_bytes), expected) << workers << ' ' << batch_bytes;
    }
  }
  const Dataset data(out());
  const Origin last = data.origin(data.size() - 1);
  EXPECT_EQ(last.line, 100);
  EXPECT_EQ(last.id, "99");
  EXPECT_EQ(data[data.size() - 1].size(), (99 * 37 % 90) + 1);
  EXPECT_THROW(data[data.size()], std::out_of_range);
}

TEST_F(Prepare, DamageToAnyByteOfAnIndexNeverMisleadsTheReader) {
  const Snapshot files = run(1, 700);
  const auto read_all = [this] {
    const Dataset data(out());
    std::vector<std::vector<TokenId>> documents;
    for (std::uint64_t i = 0; i < data.size(); ++i) {
      documents.push_back(data[i]);
      EXPECT_EQ(data.origin(i).file, "in.jsonl");
    }
    return documents;
  };
  const auto expected = read_all();
  for (const char* name : {"train/000000-000000.idx", "train/000000-000000.origins"}) {
    const std::string& sound = files.at(name);
    std::size_t noticed = 0;
    for (std::size_t at = 0; at < sound.size(); ++at) {
      std::string damaged = sound;
      damaged[at] = static_cast<char>(~damaged[at]);
      std::ofstream(out() / name) << damaged;
      try {
        ASSERT_EQ(read_all(), expected) << name << ' ' << at;
      } catch (const Error&) {
        ++noticed;
      }
    }
    EXPECT_GT(noticed, sound.size() / 2);
    std::ofstream(out() / name) << sound;
  }
}

TEST_F(Prepare, AStopDoesNotWaitForAShardToBeFinished) {
  using std::chrono::milliseconds;
  struct CtrlC : std::exception {};
  const Tokenizer tokenizer = Tokenizer::load("bytes");
  options().shard_size = 1 << 20;
  for (const Runner runner : {Runner::kSingle, Runner::kThreads}) {
    for (const std::string format : {"megatron", "llmc", "jsonl"}) {
      options().runner = runner;
      options().format = format;
      std::atomic<bool> pressed = false;
      std::atomic<bool> noticed = false;
      // The shard is so small that it is first written to when it is being finished.
      WatchedStorage storage([&](Step step, const fs::path& path) {
        if (!path.filename().native().starts_with("000000")) return;
        EXPECT_NE(step, Step::kRename) << path;
        if (step != Step::kAppend || pressed.exchange(true)) return;
        while (runner == Runner::kThreads && !noticed) std::this_thread::yield();
        std::this_thread::sleep_for(milliseconds(300));
      });
      PrepareCallbacks callbacks;
      callbacks.on_progress = [&](const Progress&) {
        if (!pressed) return;
        noticed = true;
        throw CtrlC();
      };
      EngineParts parts;
      parts.storage = &storage;
      const fs::path in = out().parent_path() / "in";
      EXPECT_THROW(prepare({in}, out(), &tokenizer, options(), callbacks, parts), CtrlC) << format;
      EXPECT_FALSE(fs::exists(out())) << format;
    }
  }
}

TEST_F(Prepare, LlmcTokensAreWrittenOnce) {
  options().format = "llmc";
  options().shard_size = 1 << 20;
  std::vector<fs::path> written;
  const Snapshot files = run(1, 700, [&](Step step, const fs::path& path) {
    if (step == Step::kCreate) written.push_back(path.stem().filename());
  });
  for (const fs::path& name : written) {
    if (name.stem() != "000000-000000" || name.extension() == ".commit") continue;
    EXPECT_TRUE(name.extension() == ".rejects" || files.contains("train" / name)) << name;
  }
  EXPECT_TRUE(verify(out()).damaged.empty());
}

}  // namespace
}  // namespace tokenmill
