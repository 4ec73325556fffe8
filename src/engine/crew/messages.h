#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/dedup/resolver.h"
#include "engine/job.h"

// All that passes between the driver and its workers: names and counts, and never a document.

namespace tokenmill {

// What planning found, so that a worker need look only at the inputs of its own tasks.
struct Briefing {
  struct Input {
    std::filesystem::path path;
    std::string found_by;  // As in Location.
    std::string name;
    FileStamp stamp;
    Codec codec = Codec::kNone;
    bool divisible = false;
  };

  std::filesystem::path out;
  std::string identity;  // The checksum of Layout::identity().
  std::string libraries;
  std::vector<Input> inputs;
  std::vector<std::uint64_t> probes;  // The inputs that a worker tries when it starts.
  std::optional<ArrowType> columns;
  std::vector<std::string> schemas;  // As in Job.

  // The job's run must have begun.
  static Briefing of(const Job& job);
};

// Some consecutive tasks of one phase.
struct Order {
  enum class Kind : std::uint8_t { kSign, kResolve, kWrite, kShuffle, kJoinLogs };

  Kind kind = Kind::kWrite;
  std::uint64_t first = 0;
  std::uint64_t count = 1;
  Budget budget{};
  ResolveStep step = ResolveStep::kExact;
  std::string signed_basis{};  // Once all is signed.
  std::string skipped{};       // As stored.
  std::filesystem::path permit{};
};

// How an order is going, or how it ended.
struct Account {
  // Both are Meters::counters(), from zero for each order. The second includes the first.
  std::vector<std::uint64_t> kept;  // What earlier attempts had done. Empty until that is known.
  std::vector<std::uint64_t> counters;
  std::uint64_t peak_memory = 0;
  std::string bad_range;  // Its tally, as SkippedInputs are stored, if one ended the task.
  std::vector<FileSummary> logs;
};

// For those three.
template <typename Message>
std::string packed(const Message& message);
template <typename Message>
Message unpacked(std::string_view bytes);

}  // namespace tokenmill
