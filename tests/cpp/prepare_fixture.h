#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <string>
#include <utility>

#include "base/quoting.h"
#include "base/read_file.h"
#include "engine/prepare.h"

namespace tokenmill {

// Tells a test of each step before taking it, and skips syncing, for speed.
class WatchedStorage final : public LocalStorage {
 public:
  enum class Step : std::uint8_t { kCreate, kAppend, kSync, kRename, kSyncFolder };
  // A rename gives its goal as `path`. May throw to fail the step.
  using Watcher = std::function<void(Step, const std::filesystem::path& path)>;

  explicit WatchedStorage(Watcher watcher) : watcher_(std::move(watcher)) {}

  std::unique_ptr<WritableFile> create(const std::filesystem::path& path) override {
    watcher_(Step::kCreate, path);
    return std::make_unique<WatchedFile>(watcher_, path);
  }
  void rename(const std::filesystem::path& from, const std::filesystem::path& to) override {
    watcher_(Step::kRename, to);
    local_storage().rename(from, to);
  }
  void sync_folder(const std::filesystem::path& folder) override {
    watcher_(Step::kSyncFolder, folder);
  }

 private:
  class WatchedFile final : public WritableFile {
   public:
    WatchedFile(const Watcher& watcher, const std::filesystem::path& path)
        : watcher_(&watcher), path_(path), file_(local_storage().create(path)) {}
    void append(std::string_view bytes) override {
      (*watcher_)(Step::kAppend, path_);
      file_->append(bytes);
    }
    void sync() override { (*watcher_)(Step::kSync, path_); }

   private:
    const Watcher* watcher_;
    std::filesystem::path path_;
    std::unique_ptr<WritableFile> file_;
  };

  Watcher watcher_;
};

// A folder of inputs, which starts with one file of 100 records, and runs over it.
class PrepareFixture : public testing::Test {
 protected:
  using Snapshot = std::map<std::string, std::string>;
  using Step = WatchedStorage::Step;

  void SetUp() override {
    std::filesystem::create_directories(root_ / "in");
    write_input("in.jsonl", 100, 30);
    options_.id_field = "id";
    options_.shard_size = 3000;
  }
  void TearDown() override { std::filesystem::remove_all(root_); }

  [[nodiscard]] std::filesystem::path out() const { return root_ / "out"; }
  PrepareOptions& options() { return options_; }
  [[nodiscard]] const Tokenizer& tokenizer() const { return tokenizer_; }

  void write_input(const std::string& name, int records, int broken_every) const {
    std::ofstream file(root_ / "in" / name);
    for (int i = 0; i < records; ++i) {
      if ((i + 1) % broken_every == 0) {
        file << "{broken\n";
      } else {
        file << R"({"id":)" << i << R"(,"text":")" << std::string(i * 37 % 90, 'a') << "\"}\n";
      }
    }
  }

  Snapshot run(unsigned workers, std::size_t batch_bytes, WatchedStorage::Watcher watcher = {},
               Crew* crew = nullptr) {
    if (!watcher) watcher = [](Step, const std::filesystem::path&) {};
    WatchedStorage storage(std::move(watcher));
    options_.workers = workers;
    PrepareCallbacks callbacks;
    callbacks.on_warning = [](const std::string&) {};
    EngineParts parts;
    parts.storage = &storage;
    parts.batch_bytes = batch_bytes;
    parts.crew = crew;
    prepare({root_ / "in"}, out(), &tokenizer_, options_, callbacks, parts);
    return snapshot();
  }

  // Fails each step of a run in turn, and calls `resume` for the output that comes of it.
  void fail_every_step(const std::function<Snapshot(unsigned variant)>& resume) {
    std::atomic<unsigned> steps = 0;
    const Snapshot expected = run(2, 700, [&](Step, const std::filesystem::path&) { ++steps; });
    ASSERT_GT(steps, 100);
    for (unsigned fatal = 0; fatal < steps; ++fatal) {
      std::filesystem::remove_all(out());
      std::atomic<unsigned> step = 0;
      const auto fail = [&](Step, const std::filesystem::path& path) {
        if (step++ == fatal) throw system_failure(path, "write it", ENOSPC);
      };
      ASSERT_THROW(run(2, 700, fail), SystemError) << fatal;
      // Only the last step comes after the manifest has its name.
      ASSERT_EQ(std::filesystem::exists(out() / "manifest.json"), fatal == steps - 1);
      ASSERT_EQ(resume(fatal), expected) << fatal;
    }
  }

  [[nodiscard]] Snapshot snapshot() const {
    Snapshot files;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(out())) {
      const std::string name = entry.path().lexically_relative(out());
      if (entry.is_regular_file() && name != "report.json") files[name] = read_file(entry);
    }
    return files;
  }

 private:
  std::filesystem::path root_ =
      std::filesystem::path(testing::TempDir()) / ("prepare_test_" + std::to_string(::getpid()));
  Tokenizer tokenizer_ = Tokenizer::load("bytes");
  PrepareOptions options_;
};

}  // namespace tokenmill
