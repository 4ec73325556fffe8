#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "loader/run.h"

namespace tokenmill::loader {

class SharedWork;

// A rank's batches at every `stride` steps from `first_step` on.
struct LineSteps {
  const Run* run;
  std::uint64_t first_step;
  std::uint64_t stride;
  std::uint64_t count;

  [[nodiscard]] std::uint64_t first_sample(std::uint64_t number) const {
    const LoaderOptions& options = run->corpus().options;
    return run->course().sample_at(first_step + (number * stride)) +
           (options.rank * options.batch_size);
  }
};

class Line {
 public:
  virtual ~Line() = default;
  // May be called `count` times, and not again once it has thrown.
  virtual TrainingBatch next() = 0;
};

// Makes a Loader's batches in a memory of its own. The Loader keeps the place in the run, so that a
// state doesn't depend on where its batches were made.
class BatchDevice {
 public:
  using New =
      std::function<std::unique_ptr<BatchDevice>(const Corpus&, const std::function<void()>& poll)>;

  // The loader owns the result, in place of any earlier one. A forked child's copy has none.
  static void attach(Loader& loader, const New& make);
  static BatchDevice* of(const Loader& loader);
  // As Loader::next(), but by the device that it has.
  static std::optional<TrainingBatch> next(Loader& loader);

  virtual ~BatchDevice() = default;

  // There is one at a time. The run and `shared`, which may be null, outlive it.
  virtual std::unique_ptr<Line> new_line(const LineSteps& steps, SharedWork* shared) = 0;
  // If not, no remote shard is fetched ahead for it.
  [[nodiscard]] virtual bool reads_shards() const = 0;
};

}  // namespace tokenmill::loader
