#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "base/json_writer.h"
#include "engine/shard.h"
#include "formats/side_logs.h"
#include "tokenmill/prepare.h"

namespace tokenmill {

// What the first records of a range, or of a whole input, came to.
struct Tally {
  std::uint64_t input = 0;
  std::uint64_t lines = 0;
  Counts counts;
  std::uint64_t with_id = 0;  // Documents that have the id field.
  std::uint64_t paragraphs_cut = 0;
  std::uint64_t leading_rejects = 0;  // Those before the first sound record.

  // The first reject, to explain a failure with.
  std::uint64_t reject_line = 0;  // From 1.
  std::string reject_reason;
  std::vector<std::string> fields;  // Those of the first reject that had any.

  std::string fault;     // Why the rest was not read. Only --on-bad-file skip goes on after one.
  bool skipped = false;  // The input was known to be bad, and none of it was read.
  bool cut = false;      // --max-rows or --max-tokens ended the run here.

  // Adds what follows in the input.
  void extend(const Tally& next);
};

// One part of a task: a shard for each split and domain that had documents in it. Written once
// their files are on disk under their names, so the shards exist if this does.
struct CommitRecord {
  std::string basis;  // The task's task_basis() at the time.
  std::vector<ManifestShard> shards;
  // One for each range that the part drew on, counted from the start of the range. So the last
  // says where the task stopped, and all that it needs to go on from there.
  std::vector<Tally> tallies;
  BySideLog<FileSummary> drafts{};  // Of 0 bytes where it has none.
  bool ends_task = false;
};

// The last tally of each input in a task's records, by the input's number.
std::map<std::uint64_t, Tally> latest_tallies(const std::vector<CommitRecord>& records);

// JSON, after a line with its checksum.
std::string to_stored(const CommitRecord& record);
CommitRecord read_commit_record(Storage& storage, const std::filesystem::path& path);

// The inputs that are left out, by number, each with the tally that showed it to be bad.
using SkippedInputs = std::map<std::uint64_t, Tally>;

// With a checksum, as a commit record.
std::string to_stored(const SkippedInputs& skipped);
// `path` is for messages.
SkippedInputs parse_skipped_inputs(const std::string& stored_text,
                                   const std::filesystem::path& path);
// Empty if there is no such file.
SkippedInputs read_skipped_inputs(Storage& storage, const std::filesystem::path& path);

}  // namespace tokenmill
