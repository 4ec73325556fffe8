#include "tokenmill/loader.h"

#include <algorithm>
#include <chrono>
#include <stdexcept>
#include <utility>

#include "loader/batches/batch_builder.h"
#include "loader/batches/batch_line.h"
#include "loader/batches/shared_blocks.h"
#include "loader/internals.h"
#include "loader/order/permutation.h"
#include "loader/per_process.h"
#include "loader/remote/fetch_ahead.h"
#include "loader/remote/waiting.h"
#include "loader/state.h"
#include "loader/trace.h"
#include "tokenmill/error.h"

namespace tokenmill {

using namespace loader;

namespace {

using Clock = std::chrono::steady_clock;

double seconds(Clock::duration time) { return std::chrono::duration<double>(time).count(); }

}  // namespace

struct Loader::Parts {
  Parts(const std::vector<LoaderSource>& sources, const LoaderOptions& options,
        std::vector<std::string> fetch_command, const std::function<void()>& given_poll)
      : poll(given_poll ? given_poll : [] {}),
        corpus(sources, options, std::move(fetch_command), poll),
        run(std::make_unique<Run>(corpus, new_course(corpus))) {
    sharing();
  }

  // Null unless it shares.
  SharedWork* sharing() {
    if (!corpus.options.share) return nullptr;
    if (shared.get() == nullptr) {
      shared.reset(std::make_unique<SharedWork>(share_key(corpus), corpus.warnings));
    }
    return shared.get()->is_on() ? shared.get() : nullptr;
  }

  void follow(Course course, std::uint64_t from_step) {
    auto next_run = std::make_unique<Run>(corpus, std::move(course));
    prefetcher.reset();
    fetch_ahead.reset();
    row_reads.reset();
    row_builder.reset();
    run = std::move(next_run);
    step = from_step;
  }

  [[nodiscard]] std::uint64_t steps_left() const {
    return run->steps() - std::min(step, run->steps());
  }

  void fetch_from(std::uint64_t sample) {
    if (!corpus.cache) return;
    if (fetch_ahead.get() == nullptr) fetch_ahead.reset(std::make_unique<FetchAhead>(*run));
    fetch_ahead.get()->move_to(sample);
  }

  // By the CPU, if `maker` is null.
  std::optional<TrainingBatch> next(BatchDevice* maker);

  std::function<void()> poll;
  Corpus corpus;
  std::unique_ptr<const Run> run;
  std::uint64_t step = 0;
  std::uint64_t stride = 1;
  LoaderStats stats;
  Clock::time_point first_call;
  std::unique_ptr<BatchBuilder> row_builder;
  PerProcess<SharedWork> shared;
  PerProcess<BatchDevice> device;
  const BatchDevice* line_maker = nullptr;  // That of `prefetcher`.
  // Last, since their threads and reads use the rest.
  PerProcess<ReadAhead> row_reads;
  PerProcess<FetchAhead> fetch_ahead;
  PerProcess<Line> prefetcher;
};

Loader::Loader(const std::vector<LoaderSource>& sources, const LoaderOptions& options,
               const std::function<void()>& poll)
    : Loader(Internals::open(sources, options, {}, poll)) {}

Loader::Loader(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}

Loader::Loader(Loader&&) noexcept = default;
Loader& Loader::operator=(Loader&&) noexcept = default;
Loader::~Loader() = default;

std::optional<TrainingBatch> Loader::Parts::next(BatchDevice* maker) {
  if (steps_left() == 0) {
    prefetcher.reset();
    fetch_ahead.reset();
    return std::nullopt;
  }
  const Clock::time_point called = Clock::now();
  if (stats.batches == 0) first_call = called;
  if (maker == nullptr || maker->reads_shards()) fetch_from(run->delivered(step));
  if (std::exchange(line_maker, maker) != maker) prefetcher.reset();
  if (prefetcher.get() == nullptr) {
    const LineSteps steps{run.get(), step, stride, divide_up(steps_left(), stride)};
    prefetcher.reset(maker != nullptr
                         ? maker->new_line(steps, sharing())
                         : std::make_unique<BatchLine>(steps, BatchForm::kWide, poll, sharing()));
  }
  std::optional<TrainingBatch> batch;
  try {
    batch = prefetcher.get()->next();
  } catch (...) {
    prefetcher.reset();
    throw;
  }
  step += std::min(stride, steps_left());
  const Clock::time_point now = Clock::now();
  ++stats.batches;
  stats.wait_seconds += seconds(now - called);
  stats.elapsed_seconds = seconds(now - first_call);
  return batch;
}

std::optional<TrainingBatch> Loader::next() { return parts_->next(nullptr); }

void BatchDevice::attach(Loader& loader, const New& make) {
  Loader::Parts& parts = *loader.parts_;
  parts.prefetcher.reset();
  parts.device.reset();
  parts.device.reset(make(parts.corpus, parts.poll));
}

BatchDevice* BatchDevice::of(const Loader& loader) { return loader.parts_->device.get(); }

std::optional<TrainingBatch> BatchDevice::next(Loader& loader) {
  return loader.parts_->next(of(loader));
}

TrainingBatch Loader::sample(std::uint64_t n) {
  if (n >= parts_->run->samples()) throw std::out_of_range("no sample " + std::to_string(n));
  Parts& parts = *parts_;
  const Waiting waiting(parts.poll);
  parts.fetch_from(n);
  if (!parts.row_builder) parts.row_builder = std::make_unique<BatchBuilder>(*parts.run);
  auto memory =
      std::make_shared<BatchMemory>(batch_values(parts.corpus.options, parts.corpus.rows_a_sample));
  if (!parts.corpus.mode.is_queued()) return parts.row_builder->build(n, 1, std::move(memory));
  if (parts.row_reads.get() == nullptr) {
    parts.row_reads.reset(std::make_unique<ReadAhead>(*parts.run, std::identity{}, 1, 0));
  }
  return parts.row_builder->build(parts.row_reads.get()->take(n), std::move(memory));
}

std::optional<std::uint64_t> Loader::steps() const {
  if (parts_->run->is_endless()) return std::nullopt;
  return parts_->run->steps();
}

std::optional<std::uint64_t> Loader::samples() const {
  if (parts_->run->is_endless()) return std::nullopt;
  return parts_->run->samples();
}

std::uint64_t Loader::step() const { return parts_->step; }

void Loader::skip(std::uint64_t steps) {
  if (steps == 0) return;
  parts_->prefetcher.reset();
  parts_->step += std::min(steps, parts_->steps_left());
}

void Loader::start_epoch(std::uint64_t epoch) {
  if (epoch > kEndless) throw UsageError("the epoch must be 2^62 at most");
  parts_->follow(course_of_lap(parts_->run->course(), epoch), 0);
}

std::uint64_t Loader::epoch() const { return parts_->run->course().lap; }

std::string Loader::state() const { return write_state(*parts_->run, parts_->step); }

void Loader::load_state(const std::string& state, bool new_weights) {
  Resumed resumed = read_state(state, parts_->corpus, new_weights);
  parts_->follow(std::move(resumed.course), resumed.step);
}

std::vector<TracedSpan> Loader::trace(std::uint64_t step) const {
  if (step >= std::max(parts_->run->steps(), parts_->step)) {
    throw std::out_of_range("no step " + std::to_string(step) + ": there are " +
                            std::to_string(parts_->run->steps()) + ", counted from 0");
  }
  const Waiting waiting(parts_->poll);
  return trace_step(*parts_->run, step);
}

std::vector<PlannedSource> Loader::plan() const {
  const Run& run = *parts_->run;
  const std::uint64_t samples = run.delivered(run.steps());
  const std::vector<std::uint64_t> counts = run.mixture().counts(samples);
  std::vector<PlannedSource> plan;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    const auto share = static_cast<double>(counts[i]) / std::max(static_cast<double>(samples), 1.0);
    plan.push_back({.stored_samples = run.corpus().sources[i].rows(),
                    .share = share,
                    .samples = run.is_endless() ? std::nullopt : std::optional(counts[i]),
                    .too_long = run.corpus().sources[i].too_long()});
  }
  return plan;
}

LoaderStats Loader::stats() const {
  LoaderStats stats = parts_->stats;
  if (const SharedWork* const shared = parts_->shared.get()) {
    const ShareStats pieces = shared->stats();
    stats.pieces_made = pieces.made;
    stats.pieces_taken = pieces.taken;
  }
  return stats;
}

std::vector<std::string> Loader::take_warnings() { return parts_->corpus.warnings.take(); }

Loader Internals::open(const std::vector<LoaderSource>& sources, const LoaderOptions& options,
                       std::vector<std::string> fetch_command, const std::function<void()>& poll) {
  return Loader(std::make_unique<Loader::Parts>(sources, options, std::move(fetch_command), poll));
}

const Corpus& Internals::corpus(const Loader& loader) { return loader.parts_->corpus; }

std::uint64_t Internals::next_sample(const Loader& loader) {
  const LoaderOptions& options = loader.parts_->corpus.options;
  return loader.parts_->run->course().sample_at(loader.parts_->step) +
         (options.rank * options.batch_size);
}

void Internals::set_stride(Loader& loader, std::uint64_t steps) {
  if (steps == 0) throw UsageError("the stride must be 1 or more");
  loader.parts_->prefetcher.reset();
  loader.parts_->stride = steps;
}

}  // namespace tokenmill
