#include "engine/ledger.h"

#include <map>
#include <utility>

namespace tokenmill {

Ledger read_ledger(const Plan& plan, const Layout& layout, std::size_t tasks) {
  Ledger ledger;
  ledger.inputs.resize(plan.inputs.size());
  for (const Task& task : std::span(plan.tasks).first(tasks)) {
    const std::uint64_t line_offset = ledger.inputs[task.ranges.front().input].lines;
    std::map<std::uint64_t, Tally> latest;
    bool ended = false;
    for (std::uint64_t part = 0; !ended; ++part) {
      std::string name = shard_name(task.number, part);
      CommitRecord record = read_commit_record(layout.commit_record(name));
      for (const Tally& tally : std::exchange(record.tallies, {})) latest[tally.input] = tally;
      ended = record.ends_task;
      ledger.shards.push_back({std::move(name), std::move(record), line_offset});
    }
    for (const auto& [input, tally] : latest) {
      ledger.inputs.at(input).extend(tally);
      ledger.total.extend(tally);
    }
  }
  return ledger;
}

}  // namespace tokenmill
