#include "stream/stream.h"

#include <algorithm>
#include <utility>

namespace tokenmill::stream {
namespace {

// The batch in use, the one before it, and some that a caller gathers.
constexpr std::size_t kSpareBatches = 4;

// As in Loader.plan().
constexpr std::uint64_t kManyEpochs = 4;

}  // namespace

Stream::Stream(std::unique_ptr<const Course> course, Warn warn, NewSource new_source)
    : course_(std::move(course)),
      warn_(std::move(warn)),
      new_source_(std::move(new_source)),
      memory_(loader::batch_values(course_->options.batches,
                                   course_->rows_a_sample * course_->options.batches.batch_size),
              kSpareBatches) {}

std::optional<TrainingBatch> Stream::next(const Poll& poll, const Finish& finish) {
  if (steps_left() == 0U) return std::nullopt;
  const LoaderOptions& options = course_->options.batches;
  const Clock::time_point called = Clock::now();
  do {
    let_go_of_used();
    show_warnings();
  } while (held_samples_ < place_.used + options.batch_size && hold_another(poll));

  const std::uint64_t left = held_samples_ - std::min(held_samples_, place_.used);
  const std::uint64_t samples = std::min(left, options.batch_size);
  if (samples == 0 || (samples < options.batch_size && options.drop_last)) {
    if (place_.step > 0) return std::nullopt;
    warn_("this run has no step: its " + counted(samples, "sample") + " can't fill one of " +
          std::to_string(options.batch_size) + "; lower batch_size, or pass drop_last=False");
    return std::nullopt;
  }
  const auto in_form = [&](bool narrow) { return cut(samples, narrow ? narrow_memory_ : memory_); };
  TrainingBatch batch = finish ? finish(in_form) : in_form(false);
  ++place_.step;
  place_.samples += samples;
  place_.used += samples;
  let_go_of_used();

  const Clock::time_point now = Clock::now();
  if (stats_.batches++ == 0) first_call_ = called;
  stats_.wait_seconds += std::chrono::duration<double>(now - called).count();
  stats_.elapsed_seconds = std::chrono::duration<double>(now - first_call_).count();
  return batch;
}

// Returns false at the end of the data.
bool Stream::hold_another(const Poll& poll) {
  const LoaderOptions& options = course_->options.batches;
  Chunk chunk;
  if (!is_past_data(reached())) {
    if (!queue_) queue_ = std::make_unique<ChunkQueue>(new_source_(*course_));
    if (!queue_->is_asked()) queue_->ask_for(reached());
    chunk = queue_->take(poll);
    if (!is_past_data(chunk.next)) queue_->ask_for(chunk.next);
  } else {
    // Shifted, a lone token is only the last row's last label.
    const std::uint64_t least = options.shift_labels ? 2 : 1;
    if (options.drop_last || reached().rest.tokens().size() < least) return false;
    chunk.next = reached();
    chunk.rows = std::exchange(chunk.next.rest, {});
  }
  unshown_.insert(unshown_.end(), chunk.warnings.begin(), chunk.warnings.end());
  if (reached().epoch >= kManyEpochs && !options.epochs) {
    unshown_.push_back({"repeated", "this rank's data is being repeated more than " +
                                        std::to_string(kManyEpochs) +
                                        " times; use more data, or shorten the run"});
  }
  held_samples_ += samples_in(held_.emplace_back(std::move(chunk)));
  return true;
}

void Stream::let_go_of_used() {
  while (!held_.empty() && samples_in(held_.front()) <= place_.used) {
    place_.used -= samples_in(held_.front());
    held_samples_ -= samples_in(held_.front());
    place_.cursor = std::move(held_.front().next);
    held_.pop_front();
  }
}

void Stream::show_warnings() {
  while (!unshown_.empty()) {
    const Finding finding = std::move(unshown_.front());
    unshown_.pop_front();
    if (shown_.insert(finding.subject).second) warn_(finding.text);
  }
}

TrainingBatch Stream::cut(std::uint64_t samples, loader::BatchPool& memory) {
  const LoaderOptions& options = course_->options.batches;
  const std::uint64_t sides = course_->rows_a_sample;
  loader::RowWriter writer(options, sides * options.batch_size, course_->padding, memory.take());
  for (std::uint64_t side = 0; side < sides; ++side) {
    auto chunk = held_.begin();
    std::uint64_t sample = place_.used;
    for (std::uint64_t i = 0; i < samples; ++i, ++sample) {
      for (; sample >= samples_in(*chunk); ++chunk) sample -= samples_in(*chunk);
      chunk->rows.write((sample * sides) + side, options.fields.labels, writer, starts_);
    }
    for (std::uint64_t i = samples; i < options.batch_size; ++i) writer.end_row({});
  }
  return writer.finish();
}

std::optional<std::uint64_t> Stream::steps_left() const {
  const LoaderOptions& options = course_->options.batches;
  std::optional<std::uint64_t> left;
  if (options.steps) left = *options.steps - std::min(*options.steps, place_.step);
  if (!options.tokens) return left;
  const std::uint64_t samples =
      *options.tokens / (course_->rows_a_sample * options.seq_len) / options.world_size;
  const std::uint64_t steps = (samples - std::min(samples, place_.samples)) / options.batch_size;
  return std::min(steps, left.value_or(steps));
}

std::optional<std::uint64_t> Stream::steps() const {
  const std::optional<std::uint64_t> left = steps_left();
  if (!left || course_->options.batches.epochs) return std::nullopt;
  return place_.step + *left;
}

void Stream::skip(std::uint64_t steps) {
  const std::uint64_t batch_size = course_->options.batches.batch_size;
  const std::uint64_t room = loader::kEndless - std::min(loader::kEndless, place_.samples);
  steps = std::min(steps, steps_left().value_or(room / batch_size));
  place_.step += steps;
  place_.samples += steps * batch_size;
  place_.used += steps * batch_size;
}

void Stream::start_lap(std::uint64_t lap) { go_to({.cursor = {.lap = lap}}); }

void Stream::go_to(Place place) {
  place_ = std::move(place);
  held_.clear();
  held_samples_ = 0;
  if (queue_) queue_->ask_for(place_.cursor);
}

std::uint64_t Stream::samples_in(const Chunk& chunk) const {
  return chunk.rows.size() / course_->rows_a_sample;
}

bool Stream::is_past_data(const Cursor& cursor) const {
  return cursor.epoch >= course_->options.batches.epochs.value_or(UINT64_MAX);
}

}  // namespace tokenmill::stream
