#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "loader/batches/batch_pool.h"
#include "stream/chunk_queue.h"
#include "stream/state.h"

namespace tokenmill::stream {

// Cuts one rank's batches from chunks, and keeps its place. One thread at a time may use it, and no
// forked child. What the methods have in common with the Loader's is as there.
class Stream {
 public:
  using NewSource = std::function<std::unique_ptr<ChunkSource>(const Course&)>;
  // Gives the next batch, each time that it is called: with its fields, or for
  // loader::kNarrowBatch.
  using Cut = std::function<TrainingBatch(bool narrow)>;
  using Finish = std::function<TrainingBatch(const Cut&)>;

  // No thread starts before the first next(). Warnings come only during calls, and each only once.
  Stream(std::unique_ptr<const Course> course, Warn warn, NewSource new_source = chunk_maker);

  // If it throws, or `poll` or a warning does, the place stays. With `finish`, that makes
  // the batch.
  std::optional<TrainingBatch> next(const Poll& poll, const Finish& finish = {});

  // Only if the options alone say where the run ends.
  [[nodiscard]] std::optional<std::uint64_t> steps() const;
  [[nodiscard]] std::uint64_t step() const { return place_.step; }
  // Of this rank's, in the lap.
  [[nodiscard]] std::uint64_t next_sample() const { return place_.samples; }
  // The next call of next() reads through them.
  void skip(std::uint64_t steps);
  void start_lap(std::uint64_t lap);
  [[nodiscard]] std::uint64_t lap() const { return place_.cursor.lap; }

  [[nodiscard]] std::string state() const { return write_state(*course_, place_); }
  void load_state(const std::string& state) { go_to(read_state(state, *course_, warn_)); }

  [[nodiscard]] const Course& course() const { return *course_; }
  [[nodiscard]] const LoaderStats& stats() const { return stats_; }
  // After the chunks that have been begun.
  [[nodiscard]] const Cursor& reached() const {
    return held_.empty() ? place_.cursor : held_.back().next;
  }

 private:
  using Clock = std::chrono::steady_clock;

  void go_to(Place place);
  [[nodiscard]] std::optional<std::uint64_t> steps_left() const;
  [[nodiscard]] std::uint64_t samples_in(const Chunk& chunk) const;
  [[nodiscard]] bool is_past_data(const Cursor& cursor) const;
  bool hold_another(const Poll& poll);
  void let_go_of_used();
  void show_warnings();
  TrainingBatch cut(std::uint64_t samples, loader::BatchPool& memory);

  std::unique_ptr<const Course> course_;
  Warn warn_;
  NewSource new_source_;
  loader::BatchPool memory_;
  loader::BatchPool narrow_memory_{loader::kNarrowBatch, 1};
  std::vector<std::uint64_t> starts_;

  Place place_;
  std::deque<Chunk> held_;  // From the place's cursor on.
  std::uint64_t held_samples_ = 0;
  std::deque<Finding> unshown_;
  std::set<std::string> shown_;  // Subjects.
  LoaderStats stats_;
  Clock::time_point first_call_;
  std::unique_ptr<ChunkQueue> queue_;  // Asked for reached(), if for anything.
};

}  // namespace tokenmill::stream
