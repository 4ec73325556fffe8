#include "engine/output_folder.h"

#include <algorithm>
#include <system_error>

#include "base/quoting.h"
#include "engine/ownership.h"
#include "engine/permit.h"
#include "engine/remote_storage.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

// With the folders above it. Returns whether it is new.
bool create_durably(const fs::path& folder, Storage& storage) {
  std::error_code error;
  std::vector<fs::path> missing;
  for (fs::path path = fs::absolute(folder); !fs::exists(path, error) && path.has_relative_path();
       path = path.parent_path()) {
    missing.push_back(path);
  }
  storage.make_folder(folder);
  for (const fs::path& path : missing) storage.sync_folder(path.parent_path());
  return !missing.empty();
}

fs::path resolved(const fs::path& path) {
  std::error_code unresolved;
  return is_remote(path) ? path : fs::weakly_canonical(path, unresolved);
}

}  // namespace

OutputFolder::OutputFolder(const fs::path& root, Storage& local, const fs::path& tmp_dir)
    : layout_{root}, staging_{.storage = &local, .folder = layout_.unfinished()} {
  if (is_remote(root)) {
    remote_ = open_remote_storage(root);
    staging_ = {.storage = remote_.get(), .folder = scratch_.emplace(tmp_dir).path()};
  } else {
    created_ = create_durably(root, local);
  }
  lock_ = storage().lock(root);
  claims_template_ =
      storage().find(layout_.chat_template()) && (names_template(storage(), layout_.manifest()) ||
                                                  names_template(storage(), layout_.identity()));
}

OutputFolder::~OutputFolder() {
  try {
    if (running_ && !has_documents()) {
      remove_empty_folders();
      remove_unfinished();
    }
    if (created_) storage().remove(layout_.root);
  } catch (const std::exception&) {
    return;  // The next run clears up.
  }
}

OutputFolder::Holds OutputFolder::survey(const std::vector<fs::path>& inputs) const {
  const std::vector<fs::path> ours = files_with_our_names();
  if (ours.empty() && !storage().find(layout_.identity())) return Holds::kNoShards;
  const bool finished = holds_our_manifest(layout_, storage());
  if (!finished && !storage().find(layout_.unfinished())) throw in_the_way(ours.front());
  std::set<fs::path> doomed;
  for (const fs::path& file : ours) doomed.insert(resolved(file));
  for (const fs::path& input : inputs) {
    if (!doomed.contains(resolved(input))) continue;
    throw file_error(input, "the run would replace this input; choose another output folder");
  }
  if (finished) return Holds::kFinishedRun;
  refuse_users_tokenizer(layout_, storage(), layout_.identity(), claims_template_);
  // Shards with no identity are those that clear() was stopped from removing.
  const bool has_work = storage().find(layout_.identity()) && has_documents();
  return has_work ? Holds::kUnfinishedRun : Holds::kNoShards;
}

// In this order, a crash at any point leaves a folder that is known to be ours, with nothing in it
// that could be taken for the next run's work.
void OutputFolder::clear() {
  refuse_users_tokenizer(layout_, storage(), layout_.manifest(), claims_template_);
  refuse_users_logs(layout_, storage());
  storage().make_folder(layout_.unfinished());
  if (remote_) note(layout_.marker(), "");
  storage().sync_folder(layout_.root);
  for (const fs::path& file :
       {layout_.identity(), layout_.skipped(), layout_.blamed(), layout_.manifest()}) {
    storage().remove(file);
  }
  storage().sync_folder(layout_.root);
  keep_only({});
}

void OutputFolder::begin(std::string_view identity) {
  running_ = true;
  note(layout_.identity(), identity);
}

void OutputFolder::note(const fs::path& path, std::string_view content) {
  commit_file(staging_, path, content);
  storage().sync_folder(layout_.unfinished());
}

// The records go first, and for good, or one could come to name a shard that was written later.
void OutputFolder::keep_only(const std::set<fs::path>& files) {
  const std::set<fs::path> notes{layout_.marker(), layout_.identity(), layout_.skipped(),
                                 layout_.blamed()};
  revoke_permits(storage(), layout_.unfinished());
  for (const StorageEntry& entry : storage().list(layout_.unfinished())) {
    if (!files.contains(entry.path) && !notes.contains(entry.path)) storage().remove(entry.path);
  }
  storage().sync_folder(layout_.unfinished());
  for (const fs::path& file : files_with_our_names()) {
    if (!files.contains(file)) storage().remove(file);
  }
  remove_empty_folders();
  for (const fs::path& folder : shard_folders(layout_, storage())) storage().sync_folder(folder);
  storage().sync_folder(layout_.root);
}

void OutputFolder::finish(std::string_view manifest) {
  storage().sync_folder(layout_.root);
  commit_file(staging_, layout_.manifest(), manifest);
  running_ = false;
  tidy();
}

void OutputFolder::tidy() {
  if (!storage().find(layout_.unfinished())) return;
  storage().sync_folder(layout_.root);
  remove_unfinished();
}

bool OutputFolder::has_documents() const {
  const auto is_spill = [](const auto& entry) { return entry.path.extension() == Layout::kSpill; };
  return !shard_files(layout_, storage()).empty() ||
         std::ranges::any_of(storage().list(layout_.unfinished()), is_spill);
}

void OutputFolder::remove_empty_folders() const {
  if (remote_) return;
  for (const fs::path& folder : shard_folders(layout_, storage())) storage().remove(folder);
}

// The marker goes last, as a local folder does.
void OutputFolder::remove_unfinished() const {
  revoke_permits(storage(), layout_.unfinished());
  for (const StorageEntry& entry : storage().list(layout_.unfinished())) {
    if (entry.path != layout_.marker()) storage().remove(entry.path);
  }
  storage().remove(remote_ ? layout_.marker() : layout_.unfinished());
}

std::vector<fs::path> OutputFolder::files_with_our_names() const {
  std::vector<fs::path> files = shard_files(layout_, storage());
  std::vector named{layout_.manifest(), layout_.report(), layout_.tokenizer(), layout_.config()};
  for (const SideLog log : kSideLogs) named.push_back(layout_.log(log));
  if (claims_template_) named.push_back(layout_.chat_template());
  if (holds_our_page(layout_, storage())) files.push_back(layout_.page());
  for (const fs::path& file : named) {
    if (storage().find(file)) files.push_back(file);
  }
  return files;
}

void OutputFolder::refuse_other_files() const {
  const std::vector<fs::path> ours = files_with_our_names();
  std::set<fs::path> known(ours.begin(), ours.end());
  // A new disk has lost+found.
  known.insert({layout_.unfinished(), layout_.root / "lost+found"});
  std::vector<fs::path> folders = shard_folders(layout_, storage());
  known.insert(folders.begin(), folders.end());
  folders.push_back(layout_.root);
  for (const fs::path& folder : folders) {
    for (const StorageEntry& entry : storage().list(folder)) {
      if (known.contains(entry.path)) continue;
      throw file_error(layout_.root, "it holds other files, such as " +
                                         entry.path.filename().native() +
                                         "; choose an empty folder, or pass --overwrite to write "
                                         "beside them");
    }
  }
}

}  // namespace tokenmill
