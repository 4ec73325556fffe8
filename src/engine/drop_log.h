#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/batch.h"
#include "base/staged_file.h"
#include "engine/job.h"
#include "engine/ledger.h"
#include "formats/side_logs.h"

namespace tokenmill {

// What drop-examples.jsonl holds.
inline constexpr std::uint64_t kExamplesOfAReason = 5;
inline constexpr std::size_t kExampleBytes = 600;

// A part's share of the side logs. A task doesn't know how many lines came before it, so each entry
// has its line in the range, from 1, and they are numbered for good at the end.
class LogDrafts {
 public:
  LogDrafts(const Job& job, std::string part) : job_(&job), part_(std::move(part)) {}

  void add(const Reject& reject, std::uint64_t input, std::uint64_t line);
  // `nth` is its place, from 1, among the range's rows that were dropped for this reason.
  void add_dropped(const Batch& batch, std::size_t row, std::uint64_t input, std::uint64_t line,
                   std::uint64_t nth);
  // Durably.
  BySideLog<FileSummary> commit();

 private:
  void begin_entry(std::uint64_t input, std::uint64_t line, std::string_view reason);
  void add_member(std::string_view name, std::string_view text);
  void end_entry(SideLog log);
  std::string_view masked(std::string_view text);

  const Job* job_;
  std::string part_;
  BySideLog<std::optional<StagedFile>> drafts_;
  Buffer<char> entry_;
  Buffer<char> masked_;
};

// Joins the drafts into the logs that this job writes. Returns all of those but rejects.jsonl.
std::vector<FileSummary> publish_logs(const Job& job, const Ledger& ledger);

}  // namespace tokenmill
