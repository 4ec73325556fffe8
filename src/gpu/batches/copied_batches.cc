#include "gpu/batches/device_line.h"
#include "gpu/batches/routes.h"
#include "loader/batches/batch_line.h"

// The loader's threads read and check the tokens as they do for the CPU, but leave them narrow.

namespace tokenmill::gpu {
namespace {

class CopiedLine final : public DeviceLine {
 public:
  CopiedLine(Widener& widener, const loader::LineSteps& steps, const std::function<void()>& poll,
             loader::SharedWork* shared)
      : DeviceLine(widener, steps, poll), read_(steps, loader::BatchForm::kNarrow, poll, shared) {}

 protected:
  bool is_at_hand() override { return read_.has_next(); }

  Widener::Launched launch(std::uint64_t) override {
    const TrainingBatch narrow = read_.next();
    Widener::Launched launched = widener().begin(1);
    launched.truncated_tokens = narrow.truncated_tokens;
    widener().widen(launched, widener().send(launched, loader::narrow_rows(narrow)));
    return launched;
  }

 private:
  loader::BatchLine read_;
};

class CopiedBatches final : public GpuBatches {
 public:
  CopiedBatches(Device& device, const loader::Corpus& corpus, const std::function<void()>& poll)
      : GpuBatches(device, corpus, poll, 1) {}

  std::unique_ptr<loader::Line> new_line(const loader::LineSteps& steps,
                                         loader::SharedWork* shared) override {
    return std::make_unique<CopiedLine>(widener(), steps, poll(), shared);
  }

  [[nodiscard]] bool reads_shards() const override { return true; }
};

}  // namespace

std::unique_ptr<GpuBatches> new_copied_batches(Device& device, const loader::Corpus& corpus,
                                               const std::function<void()>& poll) {
  return std::make_unique<CopiedBatches>(device, corpus, poll);
}

}  // namespace tokenmill::gpu
