#include "engine/plan.h"

#include <utility>

#include "formats/cuts.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

// About how much text a compressed byte holds.
constexpr std::uint64_t kCompressedWeight = 4;

std::string six_digits(std::uint64_t number) {
  if (number > 999'999) throw UsageError("that makes over a million shards; raise --shard-size");
  return std::to_string(number + 1'000'000).substr(1);
}

// A size that was meant as megabytes or documents would fill the disk with empty files.
void refuse_tiny_shards(std::uint64_t input_bytes, std::uint64_t shard_size) {
  constexpr std::uint64_t kTinyBytes = 16 << 10;
  constexpr std::uint64_t kMostTinyShards = 10'000;
  if (shard_size >= kTinyBytes || input_bytes / shard_size <= kMostTinyShards) return;
  throw UsageError("--shard-size is in bytes, and " + std::to_string(shard_size) + " makes about " +
                   std::to_string(input_bytes / shard_size) + " shards; write 500M or 1G");
}

}  // namespace

std::string Task::part_name(std::uint64_t part) const {
  return (signs ? "signed-" : "") + shard_name(number, part);
}

std::uint64_t Plan::bytes() const {
  std::uint64_t sum = 0;
  for (const InputFile& input : inputs) sum += input.bytes;
  return sum;
}

Plan make_plan(std::vector<InputFile> inputs, std::uint64_t shard_size) {
  Plan plan{.inputs = std::move(inputs), .tasks = {}};
  refuse_tiny_shards(plan.bytes(), shard_size);
  const auto new_task = [&plan](const Range& range) {
    six_digits(plan.tasks.size());
    plan.tasks.push_back({.number = plan.tasks.size(), .ranges = {range}});
  };

  bool grouping = false;
  std::uint64_t group_weight = 0;
  for (std::uint64_t i = 0; i < plan.inputs.size(); ++i) {
    const InputFile& input = plan.inputs[i];
    if (input.divisible && input.bytes > shard_size) {
      const std::uint64_t step = even_step(input.bytes, shard_size);
      for (std::uint64_t begin = 0; begin < input.bytes; begin += step) {
        new_task({.input = i, .begin = begin, .end = std::min(begin + step, input.bytes)});
      }
      grouping = false;
      continue;
    }
    const Range whole{.input = i, .begin = 0, .end = input.bytes};
    const std::uint64_t weight =
        input.bytes * (input.codec == Codec::kNone ? 1 : kCompressedWeight);
    if (grouping && group_weight + weight <= shard_size) {
      plan.tasks.back().ranges.push_back(whole);
      group_weight += weight;
    } else {
      new_task(whole);
      grouping = true;
      group_weight = weight;
    }
  }
  return plan;
}

std::string shard_name(std::uint64_t task, std::uint64_t part) {
  return six_digits(task) + '-' + six_digits(part);
}

}  // namespace tokenmill
