#include "engine/kept_work.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/bytes.h"
#include "engine/bad_files.h"
#include "engine/dedup/resolver.h"
#include "engine/shuffle/spill.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

std::optional<CommitRecord> try_to_read(Storage& storage, const fs::path& path) {
  if (!storage.find(path)) return std::nullopt;
  try {
    return read_commit_record(storage, path);
  } catch (const SystemError&) {
    throw;  // A store that can't be reached is no reason to throw its work away.
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool is_whole(const CommitRecord& record, const std::string& name, const Job& job) {
  for (const ManifestShard& shard : record.shards) {
    for (const FileSummary& file : shard.files) {
      if (!job.storage().has_file(job.layout.file_of(shard, file), file.bytes)) return false;
    }
  }
  return std::ranges::all_of(kSideLogs, [&](SideLog log) {
    const std::uint64_t bytes = record.drafts[log].bytes;
    return bytes == 0 || job.storage().has_file(job.layout.draft_of(name, log), bytes);
  });
}

// A shard with a tally for a skipped file is void even with none of its documents, since the first
// of them may have decided where the shard ends.
bool is_current(const CommitRecord& record, const Job& job, const Task& task) {
  return !record.tallies.empty() && std::ranges::all_of(record.tallies, [&](const Tally& tally) {
    return task.range_of(tally.input) < task.ranges.size() &&
           tally.skipped == job.skipped.contains(tally.input) && !is_stale(tally, job.options);
  });
}

}  // namespace

std::string task_basis(const Job& job, const Task& task) {
  Checksum basis;
  basis.add(bytes_of(&task.budget));
  if (job.options.shuffle) basis.add(std::to_string(shuffle_buckets(job)));
  if (job.dedup.is_on() && !task.signs) basis.add(job.resolver->corpus().basis());
  for (const Range& range : task.ranges) {
    const FileStamp& stamp = job.stamps[range.input];
    for (const std::uint64_t number :
         {range.input, range.begin, range.end, stamp.bytes, stamp.modified_ns}) {
      basis.add(bytes_of(&number));
    }
    basis.add(stamp.sample);
  }
  return basis.hex();
}

std::vector<CommitRecord> kept_records(const Job& job, const Task& task) {
  std::vector<CommitRecord> records = whole_records(
      job, task_basis(job, task), [&task](std::uint64_t i) { return task.part_name(i); });
  const auto outdated = std::ranges::find_if(
      records, [&](const CommitRecord& record) { return !is_current(record, job, task); });
  records.erase(outdated, records.end());
  return records;
}

std::vector<CommitRecord> whole_records(
    const Job& job, const std::string& basis,
    const std::function<std::string(std::uint64_t)>& name_of_part) {
  std::vector<CommitRecord> records;
  while (records.empty() || !records.back().ends_task) {
    const std::string name = name_of_part(records.size());
    std::optional<CommitRecord> record = try_to_read(job.storage(), job.layout.commit_record(name));
    if (!record || record->basis != basis || !is_whole(*record, name, job)) break;
    records.push_back(std::move(*record));
  }
  return records;
}

void commit_record(const Job& job, const std::string& name, const CommitRecord& record) {
  commit_file(job.staging, job.layout.commit_record(name), to_stored(record));
  job.storage().sync_folder(job.layout.unfinished());
}

// The file stays, or other tasks that are reading it would fail with a worse message.
void disown_damaged(const Job& job, const fs::path& file) {
  if (job.staging.before_naming) job.staging.before_naming();  // The file may be a later run's.
  job.storage().remove(job.layout.commit_record(file.stem()));
  throw SystemError(file_error(file, "it was damaged; run the command again to make it anew"));
}

void add_files_of(const Layout& layout, const std::string& name, const CommitRecord& record,
                  std::set<fs::path>& files) {
  files.insert(layout.commit_record(name));
  for (const SideLog log : kSideLogs) files.insert(layout.draft_of(name, log));
  for (const ManifestShard& shard : record.shards) {
    for (const FileSummary& file : shard.files) files.insert(layout.file_of(shard, file));
  }
}

void count_as_done(const Task& task, const std::vector<CommitRecord>& records, Meters& meters) {
  if (records.empty()) return;
  for (const auto& [input, tally] : latest_tallies(records)) {
    meters.documents += tally.counts.documents;
    meters.tokens += tally.counts.tokens;
  }
  // The range that it stopped in is read again from its start.
  const CommitRecord& last = records.back();
  const std::size_t done = task.range_of(last.tallies.back().input) + (last.ends_task ? 1 : 0);
  for (const Range& range : std::span(task.ranges).first(done)) {
    meters.stored_bytes += range.end - range.begin;
  }
}

Budget budget_after(const Task& task, const std::vector<CommitRecord>& records) {
  Budget budget = task.budget;
  for (const auto& [input, tally] : latest_tallies(records)) {
    budget.spend(tally.counts.records_read, tally.counts.tokens);
  }
  return budget;
}

}  // namespace tokenmill
