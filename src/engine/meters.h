#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace tokenmill {

// The time that all workers together spent in one step.
class Stopwatch {
 public:
  template <typename Step>
  void time(const Step& step) {
    const auto start = std::chrono::steady_clock::now();
    step();
    const std::chrono::nanoseconds spent = std::chrono::steady_clock::now() - start;
    nanoseconds_ += static_cast<std::uint64_t>(spent.count());
  }
  [[nodiscard]] double seconds() const { return static_cast<double>(nanoseconds_) / 1e9; }
  std::atomic<std::uint64_t>& nanoseconds() { return nanoseconds_; }

 private:
  std::atomic<std::uint64_t> nanoseconds_ = 0;
};

// What workers add to as they go, for the progress bar and the report. The output doesn't use it.
struct Meters {
  explicit Meters(std::size_t stage_count) : stages(stage_count) {}

  // These three include what was kept from earlier attempts.
  std::atomic<std::uint64_t> stored_bytes = 0;
  std::atomic<std::uint64_t> documents = 0;
  std::atomic<std::uint64_t> tokens = 0;

  std::atomic<std::uint64_t> decoded_bytes = 0;
  Stopwatch read;
  Stopwatch parse;
  std::vector<Stopwatch> stages;
  Stopwatch write;
  Stopwatch shuffle;

  // Only under --dedup.
  Stopwatch spool;
  Stopwatch resolve;
  std::atomic<std::uint64_t> resolved_bytes = 0;  // Read by the present step.
  std::atomic<std::uint64_t> spilled_bytes = 0;   // To --tmp-dir.

  // All of the above, for sending. The first few say how far the work is; the rest, what it cost.
  static constexpr std::size_t kProgressCounters = 4;
  std::vector<std::atomic<std::uint64_t>*> counters() {
    std::vector all{&stored_bytes,   &documents,     &tokens,
                    &resolved_bytes, &decoded_bytes, &spilled_bytes};
    for (Stopwatch* const step : {&read, &parse, &write, &shuffle, &spool, &resolve}) {
      all.push_back(&step->nanoseconds());
    }
    for (Stopwatch& stage : stages) all.push_back(&stage.nanoseconds());
    return all;
  }
};

}  // namespace tokenmill
