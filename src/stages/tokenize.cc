#include <string_view>
#include <vector>

#include "base/quoting.h"
#include "stages/stage.h"

namespace tokenmill {
namespace {

class Tokenize final : public Stage {
 public:
  Tokenize(const TokenizerModel& model, const EncodeOptions& options, std::optional<TokenId> eos)
      : encoder_(model.new_encoder()), options_(options), eos_(eos) {}

  void run(Batch& batch) override {
    texts_.clear();
    ends_.clear();
    for (std::size_t i = 0; i < batch.rows.size(); ++i) {
      if (batch.rows[i].dropped == nullptr) texts_.push_back(as_text(batch.text.slice(i, i + 1)));
    }
    try {
      if (!texts_.empty()) encoder_->encode(texts_, options_, eos_, batch.tokens.values, ends_);
    } catch (const Error&) {
      name_failing_text(batch.tokens.values);
      throw;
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
  void name_failing_text(Buffer<TokenId>& scratch) {
    for (const std::string_view text : texts_) {
      try {
        encoder_->encode({&text, 1}, options_, eos_, scratch, ends_);
      } catch (const Error& error) {
        throw Error(std::string(error.what()) + "; remove the document of " +
                    std::to_string(text.size()) + " bytes that starts " +
                    json_quoted(text.substr(0, 80)));
      }
    }
  }

  std::unique_ptr<Encoder> encoder_;
  EncodeOptions options_;
  std::optional<TokenId> eos_;
  std::vector<std::string_view> texts_;
  std::vector<std::uint64_t> ends_;
};

}  // namespace

std::unique_ptr<Stage> tokenize_stage(const TokenizerModel& model, const EncodeOptions& options,
                                      std::optional<TokenId> eos) {
  return std::make_unique<Tokenize>(model, options, eos);
}

}  // namespace tokenmill
