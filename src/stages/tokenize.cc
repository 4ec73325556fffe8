#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "stages/accelerator.h"
#include "stages/stage.h"

namespace tokenmill {
namespace {

template <typename AnyEncoder>
class Tokenize final : public Stage {
 public:
  Tokenize(std::unique_ptr<AnyEncoder> encoder, const EncodeOptions& options,
           std::optional<TokenId> eos)
      : encoder_(std::move(encoder)), options_(options), eos_(eos) {}

  void run(Batch& batch) override {
    texts_.clear();
    ends_.clear();
    for (std::size_t i = 0; i < batch.rows.size(); ++i) {
      if (batch.rows[i].dropped == nullptr) texts_.push_back(batch.text_of(i));
    }
    try {
      if (!texts_.empty()) encoder_->encode(texts_, options_, eos_, batch.tokens.values, ends_);
    } catch (const Error&) {
      // A device fails through no fault of a text's.
      if (std::is_same_v<AnyEncoder, DeviceEncoder>) throw;
      encode_one_by_one(batch);
    }

    std::vector<std::uint64_t>& offsets = batch.tokens.offsets;
    auto next_end = ends_.begin();
    for (Row& row : batch.rows) {
      const std::uint64_t begin = offsets.back();
      offsets.push_back(row.dropped == nullptr ? *next_end++ : begin);
      if (row.dropped == nullptr && offsets.back() == begin) row.dropped = "no_tokens";
    }
  }

 private:
  void encode_one_by_one(Batch& batch) {
    Buffer<TokenId>& ids = batch.tokens.values;
    ids.clear();
    ends_.clear();
    for (std::size_t i = 0; i < batch.rows.size(); ++i) {
      if (batch.rows[i].dropped != nullptr) continue;
      const std::string_view text = batch.text_of(i);
      const std::size_t before = ids.size();
      try {
        encoder_->encode({&text, 1}, options_, eos_, ids, ends_);
      } catch (const Error& error) {
        ids.resize(before);
        batch.reject_row(i, error.what());
      }
    }
  }

  std::unique_ptr<AnyEncoder> encoder_;
  EncodeOptions options_;
  std::optional<TokenId> eos_;
  std::vector<std::string_view> texts_;
  std::vector<std::uint64_t> ends_;
};

}  // namespace

std::unique_ptr<Stage> tokenize_stage(const TokenizerModel& model, const EncodeOptions& options,
                                      std::optional<TokenId> eos) {
  return std::make_unique<Tokenize<Encoder>>(model.new_encoder(), options, eos);
}

std::unique_ptr<Stage> device_tokenize_stage(std::unique_ptr<DeviceEncoder> encoder,
                                             const EncodeOptions& options,
                                             std::optional<TokenId> eos) {
  return std::make_unique<Tokenize<DeviceEncoder>>(std::move(encoder), options, eos);
}

}  // namespace tokenmill
