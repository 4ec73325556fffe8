#include "engine/output_folder.h"

#include <fnmatch.h>
#include <sys/file.h>

#include <set>
#include <system_error>

#include "base/quoting.h"
#include "base/read_file.h"
#include "engine/manifest.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

bool is_shard_file(const fs::path& path) {
  constexpr const char* kStem = "[0-9][0-9][0-9][0-9][0-9][0-9]-[0-9][0-9][0-9][0-9][0-9][0-9]";
  const fs::path extension = path.extension();
  return ::fnmatch(kStem, path.stem().c_str(), 0) == 0 &&
         (extension == ".bin" || extension == ".idx" || extension == ".origins" ||
          extension == ".ids");
}

}  // namespace

OutputFolder::OutputFolder(const fs::path& root, Storage& storage)
    : layout_{root}, staging_{.storage = &storage, .folder = layout_.unfinished()} {
  std::error_code error;
  created_ = fs::create_directories(root, error);
  if (error) throw system_failure(root, "create the output folder", error.value());
  lock_.emplace(root);
  // Any other failure is from a file system that has no locks.
  if (::flock(lock_->descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw file_error(root, "another run is writing here; wait for it, or choose another folder");
  }
}

OutputFolder::~OutputFolder() {
  std::error_code error;
  // remove() fails on a folder that isn't empty.
  if (running_ && fs::is_empty(layout_.shards(), error)) {
    fs::remove(layout_.shards(), error);
    fs::remove_all(layout_.unfinished(), error);
  }
  if (created_) fs::remove(layout_.root, error);
}

bool OutputFolder::begin(const std::string& run_id, const std::vector<fs::path>& inputs,
                         bool overwrite) {
  const bool finished = is_our_manifest(layout_.manifest());
  const bool unfinished = !finished && fs::is_directory(layout_.unfinished());
  const std::vector<fs::path> ours = files_with_our_names();
  const bool has_shards = !shard_files().empty();

  if (!finished && !unfinished && !ours.empty()) {
    throw file_error(ours.front(),
                     "it is in the way, and no run here is known to have written it; "
                     "move it, or choose another output folder");
  }
  if (!ours.empty()) {
    std::set<fs::path> doomed;
    for (const fs::path& file : ours) doomed.insert(fs::weakly_canonical(file));
    for (const fs::path& input : inputs) {
      if (!doomed.contains(fs::canonical(input))) continue;
      throw file_error(input, "the run would replace this input; choose another output folder");
    }
  }
  if (!overwrite) {
    if (finished) {
      throw file_error(layout_.root, "it holds a finished run; pass --overwrite to replace that");
    }
    if (has_shards && !(fs::exists(layout_.run_id()) && read_file(layout_.run_id()) == run_id)) {
      throw file_error(layout_.root,
                       "it holds an unfinished run with other inputs or options; "
                       "pass --overwrite to replace that");
    }
    refuse_other_files(ours);
  }

  // In this order, a crash at any point leaves a folder that is known to be ours and unfinished.
  fs::create_directory(layout_.unfinished());
  fs::remove(layout_.manifest());
  staging_.storage->sync_folder(layout_.root);
  for (const auto& entry : fs::directory_iterator(layout_.unfinished())) {
    if (entry.path() != layout_.run_id()) fs::remove(entry.path());
  }
  for (const fs::path& file : ours) fs::remove(file);
  fs::create_directory(layout_.shards());
  running_ = true;
  commit_file(staging_, layout_.run_id(), run_id);
  return has_shards && !overwrite;
}

void OutputFolder::finish(std::string_view manifest) {
  staging_.storage->sync_folder(layout_.root);
  commit_file(staging_, layout_.manifest(), manifest);
  staging_.storage->sync_folder(layout_.root);
  running_ = false;
  fs::remove_all(layout_.unfinished());
}

std::vector<fs::path> OutputFolder::shard_files() const {
  std::vector<fs::path> files;
  if (!fs::is_directory(layout_.shards())) return files;
  for (const auto& entry : fs::directory_iterator(layout_.shards())) {
    if (is_shard_file(entry.path())) files.push_back(entry.path());
  }
  return files;
}

std::vector<fs::path> OutputFolder::files_with_our_names() const {
  std::vector<fs::path> files = shard_files();
  for (const fs::path& file : {layout_.manifest(), layout_.report(), layout_.rejects(),
                               layout_.tokenizer(), layout_.config()}) {
    if (fs::exists(fs::symlink_status(file))) files.push_back(file);
  }
  return files;
}

void OutputFolder::refuse_other_files(const std::vector<fs::path>& ours) const {
  std::set<fs::path> known(ours.begin(), ours.end());
  // A new disk has lost+found.
  known.insert({layout_.unfinished(), layout_.shards(), layout_.root / "lost+found"});
  for (const fs::path& folder : {layout_.root, layout_.shards()}) {
    if (!fs::exists(folder)) continue;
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
