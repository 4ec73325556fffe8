#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/budget.h"
#include "formats/source.h"

namespace tokenmill {

// The records of one input that start at a stored byte from `begin` up to `end`.
struct Range {
  std::uint64_t input = 0;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;

  bool operator==(const Range&) const = default;
};

// Work that needs nothing from other tasks: either some whole files, or one piece of a file.
// Plain numbers, so that it can be sent anywhere.
struct Task {
  std::uint64_t number = 0;
  std::vector<Range> ranges;  // Of consecutive inputs.
  Budget budget{};            // What the tasks before it have left.
  bool signs = false;         // It is of the first phase of --dedup, and writes no shards.

  [[nodiscard]] std::string part_name(std::uint64_t part) const;
  // Not below ranges.size() for an input that the task doesn't read.
  [[nodiscard]] std::size_t range_of(std::uint64_t input) const {
    return input - ranges.front().input;
  }
};

struct Plan {
  std::vector<InputFile> inputs;
  std::vector<Task> tasks;  // In input order.

  [[nodiscard]] std::uint64_t bytes() const;  // Of all inputs, as stored.
};

// Goes by sizes alone, so that no runner or worker count can change the output.
Plan make_plan(std::vector<InputFile> inputs, std::uint64_t shard_size);

// The name of a task's part number `part`. Names sort in input order.
std::string shard_name(std::uint64_t task, std::uint64_t part);

}  // namespace tokenmill
