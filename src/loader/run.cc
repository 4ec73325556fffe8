#include "loader/run.h"

#include <algorithm>
#include <utility>

#include "loader/order/permutation.h"

namespace tokenmill::loader {
namespace {

std::uint64_t capped(Wide samples) {
  return static_cast<std::uint64_t>(std::min<Wide>(samples, kEndless));
}

// The first number of samples for which `holds`, which then stays true; or kEndless.
template <typename Holds>
std::uint64_t first_where(const Holds& holds) {
  std::uint64_t low = 0;
  std::uint64_t high = kEndless;
  while (low < high) {
    const std::uint64_t middle = (low + high) / 2;
    if (holds(middle)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

std::unique_ptr<Mixture> mixture_of(const Corpus& corpus, const Course& course) {
  if (corpus.options.mix == Mix::kWeights) return weighted_mixture(course.phases);
  if (corpus.options.mix == Mix::kConcat) return mixture_in_turns(corpus.epoch_samples);
  return mixture_in_turns(std::vector<std::uint64_t>(corpus.sources.size(), 1));
}

}  // namespace

const Pace& Course::pace_at(std::uint64_t step) const {
  return *std::prev(std::ranges::upper_bound(paces, step, {}, &Pace::step));
}

std::uint64_t Course::sample_at(std::uint64_t step) const {
  const Pace& pace = pace_at(step);
  return capped(pace.sample + (Wide{step - pace.step} * pace.width));
}

Course new_course(const Corpus& corpus) {
  const LoaderOptions& options = corpus.options;
  Course course;
  course.paces = {{.width = options.batch_size * options.world_size}};
  if (options.steps) course.finish = {*options.steps, course.sample_at(*options.steps)};
  for (const auto& [step, weights] : options.schedule) {
    course.changes.push_back({step, course.sample_at(step)});
  }
  course.phases = course.stated = stated_phases(corpus, course.changes);
  return course;
}

Course course_of_lap(Course course, std::uint64_t lap) {
  course.lap = lap;
  course.resumed_at = 0;
  course.paces = {{.width = course.paces.back().width}};
  course.phases = course.stated;
  return course;
}

std::vector<Phase> stated_phases(const Corpus& corpus, const std::vector<Milestone>& changes) {
  const LoaderOptions& options = corpus.options;
  if (options.mix != Mix::kWeights) return {};
  std::vector<Phase> phases{
      {0, options.weights.empty() ? corpus.epoch_samples : whole_weights(options.weights)}};
  for (const auto [step, sample] : changes) {
    while (!phases.empty() && phases.back().start >= sample) phases.pop_back();
    phases.push_back({sample, whole_weights(options.schedule.at(step))});
  }
  for (Phase& phase : phases) phase.weights = tempered(phase.weights, options.temperature);
  return phases;
}

Run::Run(const Corpus& corpus, Course course)
    : corpus_(&corpus),
      course_(std::move(course)),
      mixture_(mixture_of(corpus, course_)),
      samples_(end_of_epochs()) {
  const LoaderOptions& options = corpus.options;
  if (course_.finish) samples_ = std::min(samples_, course_.finish->sample);
  if (options.tokens) {
    samples_ = std::min(samples_, *options.tokens / (corpus.rows_a_sample * options.seq_len));
  }
  // A resumed run may be past an end that was moved forward.
  samples_ = std::max(samples_, course_.resumed_at);
  const Pace& pace = course_.paces.back();
  const std::uint64_t left = samples_ - pace.sample;
  steps_ = pace.step + (options.drop_last ? left / pace.width : divide_up(left, pace.width));
}

bool Run::is_endless() const { return samples_ == kEndless; }

std::uint64_t Run::delivered(std::uint64_t step) const {
  return std::min(course_.sample_at(step), samples_);
}

SourceOrder Run::order_of(std::size_t source) const {
  return {corpus_->options, source, course_.lap, corpus_->sources[source].first_rows(),
          corpus_->epoch_samples[source]};
}

std::uint64_t Run::sample_of(std::size_t source, std::uint64_t number) const {
  return first_where(
      [&](std::uint64_t sample) { return mixture_->counts(sample + 1)[source] > number; });
}

std::uint64_t Run::end_of_epochs() const {
  const LoaderOptions& options = corpus_->options;
  const bool is_measured = (options.steps || options.tokens) && !options.epochs;
  const Stop stop = options.stop.value_or(is_measured ? Stop::kRepeat : Stop::kFirst);
  if (stop == Stop::kRepeat) {
    return options.epochs ? capped(Wide{*options.epochs} * corpus_->total_samples) : kEndless;
  }
  const auto quota = [&](std::size_t source) {
    return Wide{options.epochs.value_or(1)} * corpus_->epoch_samples[source];
  };
  const auto any_source = [this](std::uint64_t samples, const auto& holds) {
    const std::vector<std::uint64_t> counts = mixture_->counts(samples);
    for (std::size_t source = 0; source < counts.size(); ++source) {
      if (holds(source, counts[source])) return true;
    }
    return false;
  };
  const auto is_over = [&](std::size_t source, std::uint64_t count) {
    return count > quota(source);
  };
  // A source whose weight ends at zero might never finish.
  const auto is_unfinished = [&](std::size_t source, std::uint64_t count) {
    return count < quota(source) &&
           (course_.phases.empty() || course_.phases.back().weights[source] != 0);
  };
  return first_where([&](std::uint64_t samples) {
    return stop == Stop::kFirst ? any_source(samples + 1, is_over)
                                : !any_source(samples, is_unfinished);
  });
}

Sampler::Sampler(const Run& run) : run_(&run) {
  for (std::size_t i = 0; i < run.corpus().sources.size(); ++i) orders_.push_back(run.order_of(i));
}

std::size_t Sampler::locate(std::uint64_t sample, std::size_t side, std::vector<Piece>& pieces) {
  pieces.clear();
  if (sample >= run_->samples()) return 0;
  const auto [source, number] = run_->mixture().draw(sample);
  run_->corpus().sources[source].pieces(orders_[source].pick(number), side, pieces);
  return source;
}

}  // namespace tokenmill::loader
