#include "stages/minhash/min_hasher.h"

#include "stages/minhash/signature.h"
#include "stages/minhash/text_shingles.h"

namespace tokenmill {
namespace {

class ShingleMinHasher final : public MinHasher {
 public:
  explicit ShingleMinHasher(const DedupPlan& plan)
      : shingles_(plan.words), signature_(plan.bands, plan.rows) {}

  bool band_keys(std::string_view text, std::span<std::uint64_t> keys) override {
    signature_.clear();
    bool has_shingle = false;
    shingles_.each_window(text, [&](std::span<const std::uint64_t> shingles) {
      signature_.add(shingles);
      has_shingle = has_shingle || !shingles.empty();
    });
    if (has_shingle) signature_.band_keys(keys);
    return has_shingle;
  }

 private:
  TextShingles shingles_;
  Signature signature_;
};

}  // namespace

std::unique_ptr<MinHasher> new_min_hasher(const DedupPlan& plan) {
  return std::make_unique<ShingleMinHasher>(plan);
}

}  // namespace tokenmill
