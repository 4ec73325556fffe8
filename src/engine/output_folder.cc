#include "engine/output_folder.h"

#include <fnmatch.h>
#include <sys/file.h>

#include <system_error>

#include "base/quoting.h"
#include "engine/manifest.h"
#include "engine/shard_format.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

bool is_shard_file(const fs::path& path) {
  constexpr const char* kStem = "[0-9][0-9][0-9][0-9][0-9][0-9]-[0-9][0-9][0-9][0-9][0-9][0-9]";
  return ::fnmatch(kStem, path.stem().c_str(), 0) == 0 && is_shard_extension(path.extension());
}

// Those of the domains come before their split's.
std::vector<fs::path> shard_folders(const Layout& layout) {
  std::vector<fs::path> folders;
  for (const std::string_view split : {kTrain, kVal}) {
    if (!fs::is_directory(layout.root / split)) continue;
    for (const auto& entry : fs::directory_iterator(layout.root / split)) {
      if (entry.is_directory() && !entry.is_symlink()) folders.push_back(entry.path());
    }
    folders.push_back(layout.root / split);
  }
  return folders;
}

}  // namespace

bool create_durably(const fs::path& folder, Storage& storage) {
  std::error_code error;
  std::vector<fs::path> missing;
  for (fs::path path = fs::absolute(folder); !fs::exists(path, error) && path.has_relative_path();
       path = path.parent_path()) {
    missing.push_back(path);
  }
  const bool created = fs::create_directories(folder, error);
  if (error) throw system_failure(folder, "create the output folder", error.value());
  for (const fs::path& path : missing) storage.sync_folder(path.parent_path());
  return created;
}

std::vector<fs::path> shard_files(const Layout& layout) {
  std::vector<fs::path> files;
  for (const fs::path& folder : shard_folders(layout)) {
    for (const auto& entry : fs::directory_iterator(folder)) {
      if (is_shard_file(entry.path())) files.push_back(entry.path());
    }
  }
  return files;
}

OutputFolder::OutputFolder(const fs::path& root, Storage& storage)
    : layout_{root}, staging_{.storage = &storage, .folder = layout_.unfinished()} {
  created_ = create_durably(root, storage);
  lock_.emplace(root);
  // Any other failure is from a file system that has no locks.
  if (::flock(lock_->descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw file_error(root, "another run is writing here; wait for it, or choose another folder");
  }
}

OutputFolder::~OutputFolder() {
  std::error_code error;
  try {
    if (running_ && shard_files(layout_).empty()) {
      remove_empty_folders();
      fs::remove_all(layout_.unfinished());
    }
  } catch (const fs::filesystem_error&) {
    return;  // The next run clears up.
  }
  // This fails on a folder that isn't empty.
  if (created_) fs::remove(layout_.root, error);
}

OutputFolder::Holds OutputFolder::survey(const std::vector<fs::path>& inputs) const {
  const std::vector<fs::path> ours = files_with_our_names();
  if (ours.empty()) return Holds::kNoShards;
  const bool finished = is_our_manifest(layout_.manifest());
  if (!finished && !fs::is_directory(layout_.unfinished())) {
    throw file_error(ours.front(),
                     "it is in the way, and no run here is known to have written it; "
                     "move it, or choose another output folder");
  }
  std::set<fs::path> doomed;
  for (const fs::path& file : ours) doomed.insert(fs::weakly_canonical(file));
  for (const fs::path& input : inputs) {
    if (!doomed.contains(fs::canonical(input))) continue;
    throw file_error(input, "the run would replace this input; choose another output folder");
  }
  if (finished) return Holds::kFinishedRun;
  // Shards with no identity are those that clear() was stopped from removing.
  const bool has_work = fs::exists(layout_.identity()) && !shard_files(layout_).empty();
  return has_work ? Holds::kUnfinishedRun : Holds::kNoShards;
}

// In this order, a crash at any point leaves a folder that is known to be ours, with nothing in it
// that could be taken for the next run's work.
void OutputFolder::clear() {
  fs::create_directory(layout_.unfinished());
  staging_.storage->sync_folder(layout_.root);
  for (const fs::path& file :
       {layout_.identity(), layout_.skipped(), layout_.blamed(), layout_.manifest()}) {
    fs::remove(file);
  }
  staging_.storage->sync_folder(layout_.root);
  keep_only({});
}

void OutputFolder::begin(std::string_view identity) {
  running_ = true;
  note(layout_.identity(), identity);
}

void OutputFolder::note(const fs::path& path, std::string_view content) {
  commit_file(staging_, path, content);
  staging_.storage->sync_folder(layout_.unfinished());
}

// The records go first, and for good, or one could come to name a shard that was written later.
void OutputFolder::keep_only(const std::set<fs::path>& files) {
  const std::set<fs::path> notes{layout_.identity(), layout_.skipped(), layout_.blamed()};
  for (const auto& entry : fs::directory_iterator(layout_.unfinished())) {
    if (!files.contains(entry.path()) && !notes.contains(entry.path())) fs::remove(entry.path());
  }
  staging_.storage->sync_folder(layout_.unfinished());
  for (const fs::path& file : files_with_our_names()) {
    if (!files.contains(file)) fs::remove(file);
  }
  remove_empty_folders();
  for (const fs::path& folder : shard_folders(layout_)) staging_.storage->sync_folder(folder);
  staging_.storage->sync_folder(layout_.root);
}

void OutputFolder::finish(std::string_view manifest) {
  staging_.storage->sync_folder(layout_.root);
  commit_file(staging_, layout_.manifest(), manifest);
  running_ = false;
  tidy();
}

void OutputFolder::tidy() {
  if (!fs::exists(layout_.unfinished())) return;
  staging_.storage->sync_folder(layout_.root);
  fs::remove_all(layout_.unfinished());
}

void OutputFolder::remove_empty_folders() const {
  for (const fs::path& folder : shard_folders(layout_)) {
    if (!fs::is_symlink(folder) && fs::is_empty(folder)) fs::remove(folder);
  }
}

std::vector<fs::path> OutputFolder::files_with_our_names() const {
  std::vector<fs::path> files = shard_files(layout_);
  for (const fs::path& file : {layout_.manifest(), layout_.report(), layout_.rejects(),
                               layout_.tokenizer(), layout_.config()}) {
    if (fs::exists(fs::symlink_status(file))) files.push_back(file);
  }
  return files;
}

void OutputFolder::refuse_other_files() const {
  const std::vector<fs::path> ours = files_with_our_names();
  std::set<fs::path> known(ours.begin(), ours.end());
  // A new disk has lost+found.
  known.insert({layout_.unfinished(), layout_.root / "lost+found"});
  std::vector<fs::path> folders = shard_folders(layout_);
  known.insert(folders.begin(), folders.end());
  folders.push_back(layout_.root);
  for (const fs::path& folder : folders) {
    for (const auto& entry : fs::directory_iterator(folder)) {
      if (known.contains(entry.path())) continue;
      throw file_error(layout_.root, "it holds other files, such as " +
                                         entry.path().filename().native() +
                                         "; choose an empty folder, or pass --overwrite to write "
                                         "beside them");
    }
  }
}

}  // namespace tokenmill
