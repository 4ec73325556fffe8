#include "tokenizer/bpe/bpe_json.h"

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "base/buffer.h"
#include "base/meanwhile.h"
#include "tokenizer/pipeline_json.h"

namespace tokenmill {
namespace {

using json::Value;

void check_plain_bpe(Value model) {
  if (const auto dropout = json::member(model, "dropout");
      dropout && dropout->get_double().value() != 0) {
    throw UnsupportedTokenizer("BPE dropout");
  }
  for (const char* affix : {"continuing_subword_prefix", "end_of_word_suffix"}) {
    if (json::member(model, affix) && !json::text(model, affix).empty()) {
      throw UnsupportedTokenizer(std::string("a ") + affix);
    }
  }
}

std::pair<std::string_view, std::string_view> halves_of(Value merge) {
  if (merge.is_array() && merge.get_array().size() == 2) return {merge.at(0), merge.at(1)};
  const std::string_view line = merge;
  const std::size_t blank = line.find(' ');
  if (blank == std::string_view::npos) throw UnsupportedTokenizer("a merge that is not two tokens");
  return {line.substr(0, blank), line.substr(blank + 1)};
}

// Looks up the tokens of many merges together.
class MergeReader {
 public:
  MergeReader(const Vocabulary& vocabulary, Merge* out) : vocabulary_(vocabulary), out_(out) {}

  void add(std::string_view left, std::string_view right) {
    const std::size_t most = left.size() + right.size();
    // Growing would move the bytes that `halves_` points to.
    if (halves_.size() == 2 * kBatch || bytes_.capacity() - bytes_.size() < most) finish();
    char* const begin = bytes_.room_for(std::max(most, bytes_.empty() ? kBatch * 32 : 0));
    char* const seam = vocabulary_.write_bytes(left, begin);
    char* const end = seam != nullptr ? vocabulary_.write_bytes(right, seam) : nullptr;
    if (end == nullptr) throw UnsupportedTokenizer("a merge of tokens that spell no text");
    bytes_.set_end(end);
    halves_.push_back({begin, seam});
    halves_.push_back({seam, end});
  }

  void finish() {
    vocabulary_.find_each(halves_, ids_.data());
    for (std::size_t i = 0; i < halves_.size(); i += 2) {
      const std::string_view joined(halves_[i].data(), halves_[i].size() + halves_[i + 1].size());
      // Merges mostly come in the order of what they make.
      if (vocabulary_.bytes(merged_) != joined && vocabulary_.bytes(++merged_) != joined) {
        merged_ = vocabulary_.find(joined);
      }
      if (std::max({ids_[i], ids_[i + 1], merged_}) >= kNoToken) {
        throw UnsupportedTokenizer("a merge of tokens that are not listed");
      }
      *out_++ = {ids_[i], ids_[i + 1], merged_};
    }
    halves_.clear();
    bytes_.clear();
  }

 private:
  static constexpr std::size_t kBatch = 128;

  const Vocabulary& vocabulary_;
  Merge* out_;
  Buffer<char> bytes_;
  Buffer<std::string_view> halves_;
  std::array<TokenId, 2 * kBatch> ids_{};
  TokenId merged_ = 0;
};

// `tokenizers` passes over the heading of merges.txt.
bool is_heading(Value merge) {
  return merge.is_string() && std::string_view(merge).starts_with("#version");
}

std::vector<Merge> read_merges(simdjson::dom::array listed, const Vocabulary& vocabulary) {
  using Iterator = simdjson::dom::array::iterator;
  const auto read = [&vocabulary](Iterator at, Iterator end, Merge* out) {
    MergeReader reader(vocabulary, out);
    for (; at != end; ++at) {
      if (is_heading(*at)) continue;
      const auto [left, right] = halves_of(*at);
      reader.add(left, right);
    }
    reader.finish();
  };
  std::size_t count = 0;
  std::size_t first_half = 0;
  Iterator middle = listed.begin();
  const std::size_t half = listed.size() / 2;
  for (Iterator at = listed.begin(); at != listed.end(); ++at) {
    if (count <= half) std::tie(middle, first_half) = std::pair(at, count);
    count += is_heading(*at) ? 0 : 1;
  }
  std::vector<Merge> merges(count);
  auto second = meanwhile(count > kFewMerges,
                          [&] { read(middle, listed.end(), merges.data() + first_half); });
  read(listed.begin(), middle, merges.data());
  second.get();
  return merges;
}

}  // namespace

BpeSpec read_bpe(Value model, Spelling spelling) {
  check_plain_bpe(model);
  BpeSpec spec{read_vocabulary(model["vocab"], spelling), {}, json::flag(model, "ignore_merges")};
  spec.merges = read_merges(json::items(model, "merges"), spec.vocabulary);
  return spec;
}

}  // namespace tokenmill
