#include "engine/ledger.h"

#include <utility>

namespace tokenmill {

std::vector<CommitRecord> read_records(const Job& job, const Task& task) {
  std::vector<CommitRecord> records;
  while (records.empty() || !records.back().ends_task) {
    const std::string name = task.part_name(records.size());
    records.push_back(read_commit_record(job.storage(), job.layout.commit_record(name)));
  }
  return records;
}

Ledger read_ledger(const Job& job, std::span<const Task> tasks) {
  Ledger ledger;
  ledger.inputs.resize(job.plan.inputs.size());
  for (const Task& task : tasks) {
    const std::uint64_t line_offset = ledger.inputs[task.ranges.front().input].lines;
    std::vector<CommitRecord> records = read_records(job, task);
    for (const auto& [input, tally] : latest_tallies(records)) {
      ledger.inputs.at(input).extend(tally);
      ledger.total.extend(tally);
    }
    for (std::size_t part = 0; part < records.size(); ++part) {
      records[part].tallies = std::vector<Tally>();
      ledger.parts.push_back({task.part_name(part), std::move(records[part]), line_offset});
    }
    if (ledger.total.cut) break;
  }
  return ledger;
}

std::vector<ManifestShard> shards_in(const Ledger& ledger) {
  std::vector<ManifestShard> shards;
  for (const LedgerPart& part : ledger.parts) {
    for (const ManifestShard& shard : part.record.shards) {
      shards.emplace_back(shard).line_offset = part.line_offset;
    }
  }
  return shards;
}

}  // namespace tokenmill
