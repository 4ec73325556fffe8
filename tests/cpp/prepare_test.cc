#include "engine/prepare.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <atomic>
#include <fstream>
#include <map>

#include "base/read_file.h"
#include "tokenmill/dataset.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;
using Snapshot = std::map<std::string, std::string>;

// Fails step number `fatal`, of whatever kind it is. Skips syncing, for speed.
class FaultyStorage final : public Storage {
 public:
  explicit FaultyStorage(int fatal = -1) : fatal_(fatal) {}
  [[nodiscard]] int steps() const { return steps_; }

  std::unique_ptr<WritableFile> create(const fs::path& path) override {
    step();
    return std::make_unique<FaultyFile>(*this, local_storage().create(path));
  }
  void rename(const fs::path& from, const fs::path& to) override {
    step();
    local_storage().rename(from, to);
  }
  void sync_folder(const fs::path&) override { step(); }

 private:
  struct FaultyFile final : WritableFile {
    FaultyFile(FaultyStorage& owner, std::unique_ptr<WritableFile> real)
        : storage(&owner), file(std::move(real)) {}
    void append(std::string_view bytes) override {
      storage->step();
      file->append(bytes);
    }
    void sync() override { storage->step(); }

    FaultyStorage* storage;
    std::unique_ptr<WritableFile> file;
  };

  void step() {
    if (steps_++ == fatal_) throw Error("the disk is full");
  }

  int fatal_;
  std::atomic<int> steps_ = 0;
};

class Prepare : public testing::Test {
 protected:
  void SetUp() override {
    fs::create_directories(root_);
    std::ofstream file(root_ / "in.jsonl");
    for (int i = 0; i < 100; ++i) {
      const std::string text(i * 37 % 90, 'a');
      file << (i % 30 == 29 ? "broken"
                            : R"({"id":)" + std::to_string(i) + R"(,"text":")" + text + "\"}")
           << '\n';
    }
  }
  void TearDown() override { fs::remove_all(root_); }

  [[nodiscard]] fs::path out() const { return root_ / "out"; }

  Snapshot run(Storage& storage, unsigned workers, std::size_t batch_bytes) {
    PrepareOptions options;
    options.id_field = "id";
    options.shard_size = 3000;
    options.workers = workers;
    PrepareCallbacks callbacks;
    callbacks.on_warning = [](const std::string&) {};
    prepare({root_ / "in.jsonl"}, out(), tokenizer_, options, callbacks, {&storage, batch_bytes});
    return snapshot();
  }

  [[nodiscard]] Snapshot snapshot() const {
    Snapshot files;
    for (const auto& entry : fs::recursive_directory_iterator(out())) {
      const std::string name = entry.path().lexically_relative(out());
      if (entry.is_regular_file() && name != "report.json" && !name.starts_with(".unfinished")) {
        files[name] = read_file(entry);
      }
    }
    return files;
  }

 private:
  fs::path root_ = fs::path(testing::TempDir()) / ("prepare_test_" + std::to_string(::getpid()));
  Tokenizer tokenizer_ = Tokenizer::load("bytes");
};

TEST_F(Prepare, BatchesAndWorkersLeaveNoTrace) {
  FaultyStorage storage;
  const Snapshot expected = run(storage, 1, 1 << 20);
  for (const unsigned workers : {1, 2, 7}) {
    for (const std::size_t batch_bytes : {1, 64, 700}) {
      fs::remove_all(out());
      EXPECT_EQ(run(storage, workers, batch_bytes), expected) << workers << ' ' << batch_bytes;
    }
  }
  const Dataset data(out());
  const Origin last = data.origin(data.size() - 1);
  EXPECT_EQ(last.line, 100);
  EXPECT_EQ(last.id, "99");
  EXPECT_EQ(data[data.size() - 1].size(), (99 * 37 % 90) + 1);
  EXPECT_THROW(data[data.size()], std::out_of_range);
}

TEST_F(Prepare, AFailedWriteNeverLooksWholeAndARerunMendsIt) {
  FaultyStorage sound;
  const Snapshot expected = run(sound, 2, 700);
  const int steps = sound.steps();
  ASSERT_GT(steps, 100);
  for (int fatal = 0; fatal < steps; ++fatal) {
    fs::remove_all(out());
    FaultyStorage faulty(fatal);
    ASSERT_THROW(run(faulty, 2, 700), Error) << fatal;
    // Only the last step comes after the manifest has its name.
    const bool whole = fs::exists(out() / "manifest.json");
    ASSERT_EQ(whole, fatal == steps - 1);
    ASSERT_EQ(whole ? snapshot() : run(sound, 1, 700), expected) << fatal;
  }
}

TEST_F(Prepare, DamageToAnyByteOfAnIndexNeverMisleadsTheReader) {
  FaultyStorage storage;
  const Snapshot files = run(storage, 1, 700);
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

}  // namespace
}  // namespace tokenmill
