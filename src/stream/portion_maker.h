#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "stream/portion.h"

namespace tokenmill::stream {

// A share that is being read. One thread at a time may use it.
struct OpenShare {
  const Share* share = nullptr;
  std::unique_ptr<Source> source{};  // From the first read to the last.
};

// One thread's batch and stages. Neither of the two steps throws: failures go into the portion.
class PortionMaker {
 public:
  // Both must outlive the shares that this reads.
  PortionMaker(const Course& course, std::atomic<std::uint64_t>& table_bytes)
      : course_(&course), table_bytes_(&table_bytes) {}

  // For a batch of which only some records are wanted.
  struct Choice {
    std::uint64_t first = 0;  // The number of its first record.
    std::uint64_t wanted_from = 0;
  };

  // Only parsing tells how many records a batch has, so with a `choice` this does that too, and
  // sets the portion's `all_records`.
  void read(OpenShare& open, const std::optional<Choice>& choice, Portion& portion);
  // The rest of the work on what was just read, during which other threads may read on.
  void process(const Share& share, Portion& portion);

 private:
  template <typename Step>
  void noting_failure(const Share& share, Portion& portion, const Step& step);

  const Course* course_;
  std::atomic<std::uint64_t>* table_bytes_;
  std::vector<std::unique_ptr<Stage>> stages_;  // Made at their first use.
  Batch batch_;
  std::shared_ptr<const Parser> parser_;  // Null once the batch is parsed.
  std::optional<std::vector<std::uint64_t>> kept_;
};

}  // namespace tokenmill::stream
