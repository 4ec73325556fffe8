#pragma once

#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "tokenizer/model.h"

namespace tokenmill {

// Keeps encoders between calls, so that their caches stay warm.
class EncoderPool {
 public:
  explicit EncoderPool(std::shared_ptr<const TokenizerModel> model) : model_(std::move(model)) {}

  // Calls use(Encoder&). If that throws, the encoder is not used again.
  template <typename Use>
  void lend(Use use) {
    std::unique_ptr<Encoder> encoder = take_idle();
    if (!encoder) encoder = model_->new_encoder();
    use(*encoder);
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(encoder));
  }

 private:
  std::unique_ptr<Encoder> take_idle() {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) return nullptr;
    std::unique_ptr<Encoder> encoder = std::move(idle_.back());
    idle_.pop_back();
    return encoder;
  }

  std::shared_ptr<const TokenizerModel> model_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Encoder>> idle_;
};

}  // namespace tokenmill
