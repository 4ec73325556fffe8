#include "loader/batches/batch_line.h"

#include "loader/batches/batch_builder.h"
#include "loader/order/permutation.h"
#include "loader/remote/waiting.h"
#include "tokenmill/error.h"

namespace tokenmill::loader {

BatchLine::BatchLine(const LineSteps& steps, BatchForm form, const std::function<void()>& poll,
                     SharedWork* shared)
    : run_(steps.run),
      form_(form),
      poll_(&poll),
      shared_(shared),
      first_sample_([steps](std::uint64_t number) { return steps.first_sample(number); }),
      while_waiting_([this] {
        if (caller_ == std::this_thread::get_id()) poll_as_caller();
        if (stopping_) throw Error("stopped");
      }),
      read_ahead_(run_->corpus().mode.is_queued() && form != BatchForm::kUnread
                      ? std::make_unique<ReadAhead>(*run_, first_sample_,
                                                    run_->corpus().options.batch_size,
                                                    shared ? 0 : steps.count)
                      : nullptr),
      blocks_(shared ? std::make_unique<SharedBlocks>(
                           *run_, *shared, first_sample_(0),
                           std::min<Wide>(
                               Wide{run_->course().pace_at(steps.first_step).width} * steps.stride,
                               kEndless))
                     : nullptr),
      prefetcher_([this] { return new_maker(); }, steps.count, run_->corpus().options.prefetch,
                  run_->corpus().options.threads) {}

TrainingBatch BatchLine::next() {
  if (!run_->corpus().cache && shared_ == nullptr) return prefetcher_.next();
  caller_ = std::this_thread::get_id();
  try {
    TrainingBatch batch = prefetcher_.next([this] { poll_as_caller(); });
    if (!interruption_) return batch;
  } catch (...) {
    if (!interruption_) throw;
  }
  std::rethrow_exception(interruption_);
}

// The caller may be making a later batch, whose failure would not come out until then.
void BatchLine::poll_as_caller() {
  try {
    if (!interruption_) (*poll_)();
  } catch (...) {
    interruption_ = std::current_exception();
    stopping_ = true;
  }
}

// A pool for each thread, so that memory stays in the cache of the CPU that writes it.
Prefetcher::Maker BatchLine::new_maker() {
  const LoaderOptions& options = run_->corpus().options;
  const std::uint64_t rows = run_->corpus().rows_a_sample * options.batch_size;
  return [this, samples = options.batch_size,
          pool = std::make_shared<BatchPool>(
              form_ == BatchForm::kWide ? batch_values(options, rows) : kNarrowBatch,
              (options.prefetch / options.threads) + 2),
          builder = std::make_shared<BatchBuilder>(*run_)](std::uint64_t number) {
    const Waiting waiting(while_waiting_);
    if (form_ == BatchForm::kUnread) {
      return builder->describe(first_sample_(number), samples, pool->take());
    }
    if (blocks_ && shared_->is_on()) {
      if (auto batch = blocks_->build(first_sample_(number), pool->take()))
        return std::move(*batch);
    }
    if (read_ahead_) return builder->build(read_ahead_->take(number), pool->take());
    return builder->build(first_sample_(number), samples, pool->take());
  };
}

}  // namespace tokenmill::loader
