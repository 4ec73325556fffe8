#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/scratch_folder.h"
#include "base/staged_file.h"
#include "engine/shard.h"
#include "engine/side_logs.h"

namespace tokenmill {

// Where everything is in an output folder.
struct Layout {
  static constexpr const char* kCommit = ".commit";
  static constexpr const char* kSpill = ".spill";

  std::filesystem::path root;

  [[nodiscard]] std::filesystem::path manifest() const { return root / "manifest.json"; }
  [[nodiscard]] std::filesystem::path report() const { return root / "report.json"; }
  [[nodiscard]] std::filesystem::path page() const { return root / "report.html"; }
  [[nodiscard]] std::filesystem::path log(SideLog log) const {
    return root / (std::string(kSideLogNames[log]) + ".jsonl");
  }
  [[nodiscard]] std::filesystem::path rejects() const { return log(kRejectsLog); }
  [[nodiscard]] std::filesystem::path tokenizer() const { return root / "tokenizer.json"; }
  [[nodiscard]] std::filesystem::path config() const { return root / "tokenizer_config.json"; }
  [[nodiscard]] std::filesystem::path chat_template() const { return root / "chat_template.jinja"; }
  [[nodiscard]] std::filesystem::path file_of(const ManifestShard& shard,
                                              const FileSummary& file) const {
    return (root / shard.name).parent_path() / file.name;
  }

  // Exists from a run's start until its manifest is written. Holds staged files, and these.
  [[nodiscard]] std::filesystem::path unfinished() const { return root / ".unfinished"; }
  [[nodiscard]] std::filesystem::path identity() const { return unfinished() / "run.json"; }
  // Only in an object store, which has no empty folders.
  [[nodiscard]] std::filesystem::path marker() const { return unfinished() / "begun"; }
  // Both hold SkippedInputs: those left out so far, and the one that the last attempt failed on.
  [[nodiscard]] std::filesystem::path skipped() const { return unfinished() / "skipped"; }
  [[nodiscard]] std::filesystem::path blamed() const { return unfinished() / "blamed"; }
  [[nodiscard]] std::filesystem::path commit_record(const std::string& shard) const {
    return unfinished() / (shard + kCommit);
  }
  [[nodiscard]] std::filesystem::path spill_of(const std::string& shard) const {
    return unfinished() / (shard + kSpill);
  }
  [[nodiscard]] std::filesystem::path draft_of(const std::string& shard, SideLog log) const {
    return unfinished() / (shard + '.').append(kSideLogNames[log]);
  }
};

// The files in the splits' folders, and in their domains', that are named like a shard's.
std::vector<std::filesystem::path> shard_files(const Layout& layout,
                                               Storage& storage = local_storage());

// One run's hold on its output folder. Never removes or replaces a file that tokenmill didn't
// write.
class OutputFolder {
 public:
  enum class Holds : std::uint8_t { kNoShards, kUnfinishedRun, kFinishedRun };

  // Creates and locks the folder. If `root` is a URL, its files are staged under `tmp_dir`, and
  // `local` is not used.
  OutputFolder(const std::filesystem::path& root, Storage& local,
               const std::filesystem::path& tmp_dir = {});
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;
  // A run that failed before any shard was done leaves nothing behind.
  ~OutputFolder();

  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] const Staging& staging() const { return staging_; }

  // Says, before survey(), that this run writes Layout::chat_template(). Otherwise a file of that
  // name is the user's, unless the earlier run here wrote one.
  void claim_template() { claims_template_ = true; }
  // Throws Error if a run here would replace an input, or a file that isn't known to be ours.
  [[nodiscard]] Holds survey(const std::vector<std::filesystem::path>& inputs) const;
  void refuse_other_files() const;

  // Removes all that tokenmill wrote here.
  void clear();
  // Marks the folder as that of an unfinished run.
  void begin(std::string_view identity);
  // Durably writes one of the run's own files in Layout::unfinished().
  void note(const std::filesystem::path& path, std::string_view content);
  // Removes what the run's tasks and its end have written, but for `files`.
  void keep_only(const std::set<std::filesystem::path>& files);
  // Writes the manifest, once all else is on disk.
  void finish(std::string_view manifest);
  // Does what was left to do if a run was stopped just after it wrote the manifest.
  void tidy();

 private:
  [[nodiscard]] Storage& storage() const { return *staging_.storage; }
  [[nodiscard]] bool has_documents() const;
  void remove_empty_folders() const;
  void remove_unfinished() const;
  [[nodiscard]] std::vector<std::filesystem::path> files_with_our_names() const;

  Layout layout_;
  std::unique_ptr<Storage> remote_;
  std::optional<ScratchFolder> scratch_;
  Staging staging_;
  bool created_ = false;
  bool running_ = false;
  bool claims_template_ = false;
  std::shared_ptr<void> lock_;
};

}  // namespace tokenmill
