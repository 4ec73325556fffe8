#include "gpu/batches/device_line.h"

#include "loader/batches/batch_builder.h"
#include "loader/remote/waiting.h"

namespace tokenmill::gpu {

TrainingBatch DeviceLine::next() {
  if (ahead_.empty()) {
    if (failure_) std::rethrow_exception(failure_);
    launch_next();
  }
  const bool looks_ahead = steps_.run->corpus().options.prefetch != 0;
  if (looks_ahead && ahead_.size() == 1 && !failure_ && launched_ < steps_.count && is_at_hand()) {
    try {
      launch_next();
    } catch (...) {
      failure_ = std::current_exception();
    }
  }
  settle(ahead_.front(), handed_);
  TrainingBatch batch = widener_->hand_over(ahead_.front(), [this] { return on_cpu(handed_); });
  ++handed_;
  if (ahead_.front().is_spent()) ahead_.pop_front();
  return batch;
}

void DeviceLine::launch_next() {
  launched_ += ahead_.emplace_back(launch(launched_)).outputs.size();
}

TrainingBatch DeviceLine::on_cpu(std::uint64_t number) const {
  const loader::Waiting waiting(*poll_);
  const LoaderOptions& options = steps_.run->corpus().options;
  return loader::BatchBuilder(*steps_.run)
      .build(steps_.first_sample(number), options.batch_size,
             std::make_shared<loader::BatchMemory>(
                 loader::batch_values(options, widener_->layout().rows)));
}

}  // namespace tokenmill::gpu
