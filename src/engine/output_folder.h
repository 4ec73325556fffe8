#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "base/staged_file.h"

namespace tokenmill {

// Where everything is in an output folder.
struct Layout {
  static constexpr std::string_view kSplit = "train";

  std::filesystem::path root;

  [[nodiscard]] std::filesystem::path manifest() const { return root / "manifest.json"; }
  [[nodiscard]] std::filesystem::path report() const { return root / "report.json"; }
  [[nodiscard]] std::filesystem::path rejects() const { return root / "rejects.jsonl"; }
  [[nodiscard]] std::filesystem::path tokenizer() const { return root / "tokenizer.json"; }
  [[nodiscard]] std::filesystem::path config() const { return root / "tokenizer_config.json"; }
  [[nodiscard]] std::filesystem::path shards() const { return root / kSplit; }

  // Exists from a run's start until its manifest is written. Holds staged files, and these.
  [[nodiscard]] std::filesystem::path unfinished() const { return root / ".unfinished"; }
  [[nodiscard]] std::filesystem::path run_id() const { return unfinished() / "run"; }
  [[nodiscard]] std::filesystem::path commit_record(const std::string& shard) const {
    return unfinished() / (shard + ".commit");
  }
  [[nodiscard]] std::filesystem::path rejects_of(const std::string& shard) const {
    return unfinished() / (shard + ".rejects");
  }
};

// One run's hold on its output folder. Never removes or replaces a file that tokenmill didn't
// write.
class OutputFolder {
 public:
  // Creates and locks the folder.
  OutputFolder(const std::filesystem::path& root, Storage& storage);
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;
  // A run that failed before any shard was done leaves nothing behind.
  ~OutputFolder();

  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] const Staging& staging() const { return staging_; }

  // Clears the folder for the run that `run_id` identifies, or throws Error if that would lose
  // something. Returns whether it removed shards of an earlier attempt at that run.
  bool begin(const std::string& run_id, const std::vector<std::filesystem::path>& inputs,
             bool overwrite);
  // Writes the manifest, once all else is on disk.
  void finish(std::string_view manifest);

 private:
  [[nodiscard]] std::vector<std::filesystem::path> shard_files() const;
  [[nodiscard]] std::vector<std::filesystem::path> files_with_our_names() const;
  void refuse_other_files(const std::vector<std::filesystem::path>& ours) const;

  Layout layout_;
  Staging staging_;
  bool created_ = false;
  bool running_ = false;
  std::optional<File> lock_;
};

}  // namespace tokenmill
