#include "gpu/bpe/gpu_tokenizer.h"

#include <variant>

#include "gpu/bpe/gpu_encoder.h"

namespace tokenmill::gpu {
namespace {

ByteLevelParts parts_of(const TokenizerModel& model) {
  if (dynamic_cast<const NativeModel*>(&model) == nullptr) {
    throw UnsupportedTokenizer("is not native in tokenmill");
  }
  const std::optional<ByteLevelParts> parts = byte_level_parts(model);
  if (!parts) throw UnsupportedTokenizer("is not byte-level BPE");
  const std::vector<SplitStep>& steps = parts->split->steps;
  if (steps.empty()) throw UnsupportedTokenizer("doesn't split text into words");
  if (steps.size() > 1 || !std::holds_alternative<Pattern>(steps[0])) {
    throw UnsupportedTokenizer("splits text by a pattern of its own");
  }
  return *parts;
}

}  // namespace

GpuTokenizer::GpuTokenizer(Device& device, const TokenizerModel& model)
    : parts_(parts_of(model)),
      tables_(device, *parts_.bpe, std::get<Pattern>(parts_.split->steps[0])) {}

std::unique_ptr<DeviceEncoder> GpuTokenizer::new_encoder(std::size_t round_bytes) {
  return std::make_unique<GpuEncoder>(*this, round_bytes);
}

}  // namespace tokenmill::gpu
