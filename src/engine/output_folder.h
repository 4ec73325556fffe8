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
#include "engine/layout.h"

namespace tokenmill {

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
