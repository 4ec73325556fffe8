#include "stages/minhash/min_hasher.h"

#include "stages/minhash/signature.h"
#include "stages/words/shingles.h"

namespace tokenmill {
namespace {

class ShingleMinHasher final : public MinHasher {
 public:
  explicit ShingleMinHasher(const DedupPlan& plan)
      : shingler_(plan.words), signature_(plan.bands, plan.rows) {}

  bool band_keys(std::string_view text, std::span<std::uint64_t> keys) override {
    signature_.clear();
    bool has_shingle = false;
    words_.each_window(text, shingler_.most_parts(), [&](std::span<const Word> words) {
      std::uint64_t* const first = shingles_.room_for(words.size());
      std::uint64_t* end = first;
      shingler_.each(words,
                     [&end](std::uint64_t hash, std::size_t, std::size_t) { *end++ = hash; });
      signature_.add({first, end});
      has_shingle = has_shingle || end != first;
      return true;
    });
    if (has_shingle) signature_.band_keys(keys);
    return has_shingle;
  }

 private:
  WordHasher words_;
  Shingler shingler_;
  Signature signature_;
  Buffer<std::uint64_t> shingles_;
};

}  // namespace

std::unique_ptr<MinHasher> new_min_hasher(const DedupPlan& plan) {
  return std::make_unique<ShingleMinHasher>(plan);
}

}  // namespace tokenmill
