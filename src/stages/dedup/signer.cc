#include "stages/dedup/signer.h"

#include <xxhash.h>

#include <utility>
#include <vector>

#include "stages/accelerator.h"
#include "stages/dedup/paragraphs.h"
#include "stages/minhash/min_hasher.h"

namespace tokenmill {
namespace {

// A kept row's keys are the lengths of its first two spans, and then the three.
constexpr std::size_t kLengths = 2;

class Signer final : public Stage {
 public:
  Signer(const DedupPlan& plan, std::unique_ptr<DeviceMinHasher> device)
      : plan_(plan),
        min_hasher_(plan.minhash && !device ? new_min_hasher(plan) : nullptr),
        device_(std::move(device)) {}

  void run(Batch& batch) override {
    if (device_) hash_on_device(batch);
    for (std::size_t row = 0; row < batch.rows.size(); ++row) {
      if (batch.rows[row].dropped == nullptr) sign(batch.text_of(row), row, batch.keys.values);
      batch.keys.end_row();
    }
  }

 private:
  void hash_on_device(const Batch& batch) {
    texts_.clear();
    for (std::size_t row = 0; row < batch.rows.size(); ++row) {
      texts_.push_back(batch.rows[row].dropped == nullptr ? batch.text_of(row) : "");
    }
    device_->band_keys(texts_, bands_);
  }

  void sign(std::string_view text, std::size_t row, Buffer<std::uint64_t>& keys) {
    const std::size_t start = keys.size();
    keys.push_back(plan_.exact ? 2 : 0);
    keys.push_back(0);
    if (plan_.exact) {
      const XXH128_hash_t hash = XXH3_128bits(text.data(), text.size());
      keys.push_back(hash.high64);
      keys.push_back(hash.low64);
    }
    if (device_) {
      keys.append(bands_.slice(row, row + 1));
      keys[start + 1] = bands_.length(row);
    } else if (min_hasher_ &&
               min_hasher_->band_keys(text, {keys.room_for(plan_.bands), plan_.bands})) {
      keys.set_end(keys.end() + plan_.bands);
      keys[start + 1] = plan_.bands;
    }
    if (plan_.paragraphs) sign_paragraphs(text, keys);
  }

  void sign_paragraphs(std::string_view text, Buffer<std::uint64_t>& keys) const {
    Paragraphs paragraphs(text);
    for (std::uint64_t number = 0; paragraphs.next(); ++number) {
      if (!paragraphs.has_chars(plan_.paragraph_min_chars)) continue;
      const std::string_view paragraph = paragraphs.trimmed();
      const XXH128_hash_t hash = XXH3_128bits(paragraph.data(), paragraph.size());
      keys.push_back(hash.high64);
      keys.push_back((hash.low64 & ~RowHashes::kParagraphNumber) | number);
    }
  }

  DedupPlan plan_;
  std::unique_ptr<MinHasher> min_hasher_;
  std::unique_ptr<DeviceMinHasher> device_;
  std::vector<std::string_view> texts_;
  Column<std::uint64_t> bands_;
};

}  // namespace

RowHashes RowHashes::of(const Batch& batch, std::size_t row) {
  const std::span<const std::uint64_t> keys = batch.keys.slice(row, row + 1);
  if (keys.empty()) return {};
  return {.exact = keys.subspan(kLengths, keys[0]),
          .bands = keys.subspan(kLengths + keys[0], keys[1]),
          .paragraphs = keys.subspan(kLengths + keys[0] + keys[1])};
}

std::unique_ptr<Stage> sign_stage(const DedupPlan& plan) {
  return std::make_unique<Signer>(plan, nullptr);
}

std::unique_ptr<Stage> device_sign_stage(const DedupPlan& plan,
                                         std::unique_ptr<DeviceMinHasher> device) {
  return std::make_unique<Signer>(plan, std::move(device));
}

}  // namespace tokenmill
