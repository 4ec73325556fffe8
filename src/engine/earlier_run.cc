#include "engine/earlier_run.h"

#include <algorithm>
#include <set>

#include "engine/bad_files.h"
#include "engine/identity.h"
#include "engine/stored_json.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

Error another_run(const Job& job, const std::string& kind, const std::string& difference) {
  return file_error(job.layout.root, "it holds " + kind +
                                         " run with other inputs or options: " + difference +
                                         "; undo that, choose another folder, or pass --overwrite "
                                         "to start over");
}

// Returns the stored identity.
Identity check_recipe(const Job& job, const Manifest& planned, const fs::path& stored,
                      const std::string& kind) {
  Identity before = parse_identity(job.storage().read_all(stored), stored);
  const Identity now = parse_identity(identity_json(job, planned), stored);
  if (const std::string change = recipe_change(before, now); !change.empty()) {
    throw another_run(job, kind, change);
  }
  return before;
}

std::string has_changed(const Job& job, std::size_t input, const std::string& change) {
  return job.plan.inputs[input].path.native() + " has changed (" + change + ')';
}

// The report is no part of the data, so a folder may have been copied without it.
void check_times(const Job& job) {
  const fs::path report = job.layout.report();
  if (!job.storage().find(report)) return;
  const auto read = [](Json root) { return text_in(root, "input_times_xxh3"); };
  const std::string times = parse_stored_json(job.storage().read_all(report), report, read);
  if (times == times_checksum(job.stamps)) return;
  const auto newest = std::ranges::max_element(job.stamps, {}, &FileStamp::modified_ns);
  const fs::path& path = job.plan.inputs[newest - job.stamps.begin()].path;
  throw another_run(job, "a finished",
                    "an input's modification time differs (the newest is " + path.native() + ')');
}

void check_limits(const Job& job, const Manifest& manifest) {
  for (const ManifestInput& input : manifest.inputs) {
    Tally tally;
    tally.counts = input.counts;
    tally.cut = Budget::of(job.options).is_limited();
    if (why_bad(tally, job.options).empty()) continue;
    throw another_run(job, "a finished",
                      "it set aside " + std::to_string(input.counts.rejected) + " of the " +
                          std::to_string(input.counts.records_read) + " records of " + input.name +
                          ", which " + (job.options.strict ? "--strict" : "--max-rejects") +
                          " now forbids");
  }
}

// By every commit record there is, since a changed size can change the plan.
std::set<std::uint64_t> inputs_in_shards(const Job& job) {
  std::set<std::uint64_t> inputs;
  for (const StorageEntry& entry : job.storage().list(job.layout.unfinished())) {
    if (entry.path.extension() != Layout::kCommit) continue;
    for (const Tally& tally : read_commit_record(job.storage(), entry.path).tallies) {
      if (tally.counts.documents > 0) inputs.insert(tally.input);
    }
  }
  return inputs;
}

void check_shards_are_there(const Job& job, const Manifest& manifest) {
  for (const ManifestShard& shard : manifest.shards) {
    for (const FileSummary& file : shard.files) {
      const fs::path path = job.layout.file_of(shard, file);
      if (job.storage().has_file(path, file.bytes)) continue;
      throw damaged(path, "it is missing, or its size is not the one in the manifest");
    }
  }
}

}  // namespace

Manifest check_finished_run(const Job& job, Manifest planned) {
  const fs::path path = job.layout.manifest();
  Manifest manifest = parse_manifest(job.storage().read_all(path), path);
  planned.skipped_files = manifest.skipped_files;
  Identity before = check_recipe(job, planned, path, "a finished");
  for (std::size_t i = 0; i < job.stamps.size(); ++i) {
    before.stamps[i].modified_ns = job.stamps[i].modified_ns;
    const std::string change = input_change(before.stamps[i], job.stamps[i]);
    if (!change.empty()) throw another_run(job, "a finished", has_changed(job, i, change));
  }
  check_times(job);
  check_limits(job, manifest);
  check_shards_are_there(job, manifest);
  return manifest;
}

UnfinishedRun check_unfinished_run(const Job& job, const Manifest& planned) {
  const Layout& layout = job.layout;
  const Identity before = check_recipe(job, planned, layout.identity(), "an unfinished");
  UnfinishedRun run{.skipped = read_skipped_inputs(job.storage(), layout.skipped()),
                    .warnings = {}};
  if (before.stamps != job.stamps) {
    const std::set<std::uint64_t> used = inputs_in_shards(job);
    const SkippedInputs blamed = read_skipped_inputs(job.storage(), layout.blamed());
    for (std::size_t i = 0; i < job.stamps.size(); ++i) {
      const std::string change = input_change(before.stamps[i], job.stamps[i]);
      if (change.empty()) continue;
      const bool was_bad = run.skipped.erase(i) > 0 || blamed.contains(i);
      if (used.contains(i) && !was_bad) {
        throw another_run(job, "an unfinished", has_changed(job, i, change));
      }
      run.warnings.push_back(printable(has_changed(job, i, change)) +
                             " since the earlier attempt; reading it from its start");
    }
  }
  std::erase_if(run.skipped, [&job](const auto& entry) {
    return job.options.on_bad_file == OnBadFile::kFail || entry.first >= job.stamps.size() ||
           is_stale(entry.second, job.options) || why_bad(entry.second, job.options).empty();
  });
  return run;
}

}  // namespace tokenmill
