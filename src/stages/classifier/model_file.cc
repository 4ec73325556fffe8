#include "stages/classifier/model_file.h"

#include <cmath>
#include <cstdint>
#include <cstring>
#include <utility>

#include "base/file.h"
#include "base/quoting.h"

namespace tokenmill {
namespace {

constexpr std::int32_t kMagic = 793712314;
constexpr std::int32_t kNewestVersion = 12;
constexpr std::int32_t kSupervised = 3;
constexpr std::int32_t kLosses = 4;
constexpr std::int64_t kCentroids = 256;
// fastText's tree of labels takes 10^15 for a count that no node can have.
constexpr std::int64_t kMostLabelUses = 100'000'000'000'000;

struct Arguments {
  std::int32_t dim, window, epochs, min_count, negatives, word_ngrams, loss, model, buckets;
  std::int32_t shortest_subword, longest_subword, update_rate;
  double sampling;
};

class ModelFile {
 public:
  explicit ModelFile(const std::filesystem::path& path) : path_(path), file_(path) {}

  void check() {
    check_signature();
    const auto arguments = take<Arguments>();
    require(arguments.model >= 1 && arguments.model <= kSupervised);
    if (arguments.model != kSupervised) {
      throw file_error(path_,
                       "it holds word vectors, not a classifier; name a model that "
                       "`fasttext supervised` made");
    }
    const bool hashes = arguments.word_ngrams > 1 || arguments.longest_subword != 0;
    require(arguments.dim > 0 && arguments.loss >= 1 && arguments.loss <= kLosses &&
            arguments.buckets >= (hashes ? 1 : 0));
    dim_ = arguments.dim;

    const auto entries = take<std::int32_t>();
    const auto words = take<std::int32_t>();
    const auto labels = take<std::int32_t>();
    take<std::int64_t>();                      // The tokens it was trained on.
    const auto pruned = take<std::int64_t>();  // The buckets that are left, or -1 for all.
    require(words >= 0 && labels > 0 && entries == std::int64_t{words} + labels && pruned >= -1);
    check_entries(words, labels);
    for (std::int64_t i = 0; i < pruned; ++i) {
      take<std::int32_t>();
      const auto row = take<std::int32_t>();
      require(row >= 0 && row < pruned);
    }

    const bool quantized = take_flag();
    require(quantized || pruned < 0);
    check_matrix(quantized, words + (pruned < 0 ? arguments.buckets : pruned));
    check_matrix(take_flag() && quantized, labels);
  }

 private:
  void require(bool sound) const {
    if (!sound) throw file_error(path_, "the fastText model is damaged; get it again");
  }

  std::string_view take_bytes(std::uint64_t count, std::uint64_t each = 1) {
    if (count > rest_.size() / each) {
      throw file_error(path_, "the fastText model is cut short; get it again");
    }
    return std::exchange(rest_, rest_.substr(count * each)).substr(0, count * each);
  }

  template <typename T>
  T take() {
    T value;
    std::memcpy(&value, take_bytes(sizeof value).data(), sizeof value);
    return value;
  }

  bool take_flag() {
    const auto byte = take<std::uint8_t>();
    require(byte <= 1);
    return byte == 1;
  }

  void check_signature() {
    if (rest_.starts_with("version https://git-lfs")) {
      throw file_error(path_, "it is a Git LFS pointer, not the model; run `git lfs pull`");
    }
    if (rest_.size() < sizeof kMagic || take<std::int32_t>() != kMagic) {
      throw file_error(path_,
                       "it is not a fastText model; name a .bin or .ftz file that fastText "
                       "saved, and unpack it if it is compressed");
    }
    if (take<std::int32_t>() > kNewestVersion) {
      throw file_error(path_, "the model's format is newer than fastText 0.9's");
    }
  }

  void check_entries(std::int64_t words, std::int64_t labels) {
    std::int64_t label_uses = 0;
    for (std::int64_t i = 0; i < words + labels; ++i) {
      take_bytes(rest_.find('\0'));
      take_bytes(1);
      const auto count = take<std::int64_t>();
      require(take_flag() == (i >= words));
      if (i < words) continue;
      require(count > 0 && count <= kMostLabelUses - label_uses);
      label_uses += count;
    }
  }

  void check_matrix(bool quantized, std::int64_t rows) {
    const bool has_norms = quantized && take_flag();
    require(take<std::int64_t>() == rows && rows <= INT32_MAX);
    require(take<std::int64_t>() == dim_);
    if (!quantized) {
      take_bytes(rows, dim_ * sizeof(float));
      return;
    }
    const auto codes = take<std::int32_t>();
    take_bytes(static_cast<std::uint32_t>(codes));
    require(check_quantizer(dim_) * rows == codes);
    if (!has_norms) return;
    take_bytes(rows);
    check_quantizer(1);
  }

  // Returns how many codes a row has.
  std::int64_t check_quantizer(std::int64_t dim) {
    require(take<std::int32_t>() == dim);
    const std::int64_t parts = take<std::int32_t>();
    const std::int64_t width = take<std::int32_t>();
    const std::int64_t last_width = take<std::int32_t>();
    require(parts > 0 && last_width > 0 && last_width <= width &&
            (parts - 1) * width + last_width == dim);
    // fastText looks for NaN only in a matrix that isn't quantized, and uses scores as indices.
    for (std::int64_t i = 0; i < dim * kCentroids; ++i) require(std::abs(take<float>()) < 1e7F);
    return parts;
  }

  std::filesystem::path path_;
  MappedFile file_;
  std::string_view rest_ = file_.bytes();
  std::int64_t dim_ = 0;
};

}  // namespace

void check_fasttext_model(const std::filesystem::path& path) { ModelFile(path).check(); }

}  // namespace tokenmill
