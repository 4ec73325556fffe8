#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "loader/corpus.h"
#include "loader/order/mixture.h"

namespace tokenmill::loader {

// From `step` on, which starts at `sample`, each step takes `width` samples for all ranks together.
struct Pace {
  std::uint64_t step = 0;
  std::uint64_t sample = 0;
  std::uint64_t width = 0;
};

// A step that the options name, and the sample that it stands for. A resume with another batch
// size keeps the sample.
struct Milestone {
  std::uint64_t step = 0;
  std::uint64_t sample = 0;

  bool operator==(const Milestone&) const = default;
};

// How a run has gone and is to go on, as far as the options don't say.
struct Course {
  std::uint64_t lap = 0;
  std::uint64_t resumed_at = 0;     // In samples.
  std::vector<Pace> paces;          // More than one after a resume with another batch size.
  std::optional<Milestone> finish;  // For options.steps.
  std::vector<Milestone> changes;   // For each step of options.schedule.
  std::vector<Phase> phases;        // As stated, unless a resume brought new weights.
  std::vector<Phase> stated;        // By stated_phases().

  [[nodiscard]] const Pace& pace_at(std::uint64_t step) const;
  // kEndless at most.
  [[nodiscard]] std::uint64_t sample_at(std::uint64_t step) const;
};

Course new_course(const Corpus& corpus);

// The same milestones, from the start.
Course course_of_lap(Course course, std::uint64_t lap);

// What the options say, with the schedule's steps at `changes`. Empty unless it mixes by weights.
std::vector<Phase> stated_phases(const Corpus& corpus, const std::vector<Milestone>& changes);

// A course with all that follows from it. Immutable.
class Run {
 public:
  // `corpus` must outlive this.
  Run(const Corpus& corpus, Course course);

  [[nodiscard]] const Corpus& corpus() const { return *corpus_; }
  [[nodiscard]] const Course& course() const { return course_; }
  [[nodiscard]] const Mixture& mixture() const { return *mixture_; }
  [[nodiscard]] bool is_endless() const;
  // With those of a short last step, whether it is dropped or not.
  [[nodiscard]] std::uint64_t samples() const { return samples_; }
  [[nodiscard]] std::uint64_t steps() const { return steps_; }
  // How many samples the steps before `step` hold.
  [[nodiscard]] std::uint64_t delivered(std::uint64_t step) const;
  [[nodiscard]] SourceOrder order_of(std::size_t source) const;
  // The sample that is this source's `number`th, or kEndless.
  [[nodiscard]] std::uint64_t sample_of(std::size_t source, std::uint64_t number) const;

 private:
  [[nodiscard]] std::uint64_t end_of_epochs() const;

  const Corpus* corpus_;
  Course course_;
  std::unique_ptr<Mixture> mixture_;
  std::uint64_t samples_ = 0;
  std::uint64_t steps_ = 0;
};

// Finds the tokens of a run's samples. Each thread needs its own.
class Sampler {
 public:
  explicit Sampler(const Run& run);

  // Replaces `pieces`, and returns the source. Samples past the run's end have no pieces.
  // `side` is the row within the sample.
  std::size_t locate(std::uint64_t sample, std::size_t side, std::vector<Piece>& pieces);
  // The same for a row of a batch, in which all the chosen rows come before the rejected ones.
  void locate_row(std::uint64_t first_sample, std::uint64_t samples, std::uint64_t row,
                  std::vector<Piece>& pieces) {
    const bool is_rejected = row >= samples;
    locate(first_sample + row - (is_rejected ? samples : 0), is_rejected ? 1 : 0, pieces);
  }

 private:
  const Run* run_;
  std::vector<SourceOrder> orders_;
};

}  // namespace tokenmill::loader
