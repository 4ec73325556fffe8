#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/staged_file.h"
#include "engine/shard.h"
#include "formats/side_logs.h"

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

// The splits' folders, each after those of its domains.
std::vector<std::filesystem::path> shard_folders(const Layout& layout, Storage& storage);

// The files in the splits' folders, and in their domains', that are named like a shard's.
std::vector<std::filesystem::path> shard_files(const Layout& layout,
                                               Storage& storage = local_storage());

}  // namespace tokenmill
