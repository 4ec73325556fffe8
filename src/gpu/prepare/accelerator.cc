#include "gpu/prepare/accelerator.h"

#include "gpu/bpe/gpu_tokenizer.h"
#include "gpu/minhash/gpu_min_hasher.h"

namespace tokenmill::gpu {
namespace {

class GpuAccelerator final : public Accelerator {
 public:
  explicit GpuAccelerator(Device& device) : device_(&device) {}

  [[nodiscard]] std::string name() const override { return device_->info().name; }

  [[nodiscard]] DeviceWork work() const override {
    return {.tokenized_bytes = tokenizer_ ? tokenizer_->bytes_on_device() : 0,
            .bytes_left_to_cpu = tokenizer_ ? tokenizer_->bytes_left_to_cpu() : 0,
            .signed_documents = signed_documents_};
  }

  void load(const TokenizerModel& model) override {
    tokenizer_ = std::make_unique<GpuTokenizer>(*device_, model);
  }

  std::unique_ptr<DeviceEncoder> new_encoder() override { return tokenizer_->new_encoder(); }

  std::unique_ptr<DeviceMinHasher> new_min_hasher(const DedupPlan& plan) override {
    return new_gpu_min_hasher(*device_, plan, signed_documents_);
  }

 private:
  Device* device_;
  std::unique_ptr<GpuTokenizer> tokenizer_;
  std::atomic<std::uint64_t> signed_documents_ = 0;
};

}  // namespace

std::shared_ptr<Accelerator> new_accelerator(Device& device) {
  return std::make_shared<GpuAccelerator>(device);
}

}  // namespace tokenmill::gpu
