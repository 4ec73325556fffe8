#include "python_model.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "base/utf8.h"
#include "gil.h"
#include "tokenizer/end_of_text.h"
#include "tokenizer/tokenizer_json.h"

namespace nb = nanobind;

namespace tokenmill {
namespace {

class PythonModel final : public TokenizerModel {
 public:
  PythonModel(TokenizerFiles files, nb::object backend) : backend_(std::move(backend)) {
    info_.fingerprint = vocabulary_fingerprint(files);
    info_.files = std::move(files);
    info_.vocab_size = nb::cast<std::size_t>(backend_.attr("vocab_size"));
    info_.prefix = nb::cast<std::vector<TokenId>>(backend_.attr("prefix"));
    info_.suffix = nb::cast<std::vector<TokenId>>(backend_.attr("suffix"));
  }
  ~PythonModel() override {
    const WithGil gil;
    backend_.reset();
  }

  // Failures leave as Error, since the engine's threads know nothing of Python.
  template <typename Result, typename... Arguments>
  Result call(const char* method, const Arguments&... arguments) const {
    const WithGil gil;
    try {
      return nb::cast<Result>(backend_.attr(method)(arguments...));
    } catch (nb::python_error& error) {
      if (error.matches(PyExc_KeyboardInterrupt)) throw;
      if (error.matches(PyExc_MemoryError)) throw std::bad_alloc();  // No fault of the text's.
      throw Error(info_.files.name + ": `tokenizers` failed: " + nb::str(error.value()).c_str());
    }
  }

  [[nodiscard]] const TokenizerInfo& info() const override { return info_; }
  [[nodiscard]] std::unique_ptr<Encoder> new_encoder() const override;
  [[nodiscard]] std::string decode(std::span<const TokenId> ids, bool skip) const override {
    return call<std::string>("decode", std::vector(ids.begin(), ids.end()), skip);
  }
  [[nodiscard]] std::optional<TokenId> token_to_id(std::string_view token) const override {
    return call<std::optional<TokenId>>("token_to_id", token);
  }
  [[nodiscard]] std::optional<std::string> id_to_token(TokenId id) const override {
    return call<std::optional<std::string>>("id_to_token", id);
  }

 private:
  nb::object backend_;
  TokenizerInfo info_;
};

class PythonEncoder final : public Encoder {
 public:
  explicit PythonEncoder(const PythonModel& model) : model_(model) {}

  void encode(std::span<const std::string_view> texts, const EncodeOptions& options,
              std::optional<TokenId> eos, Buffer<TokenId>& ids,
              std::vector<std::uint64_t>& offsets) override {
    const auto encoded = model_.call<std::vector<std::vector<TokenId>>>(
        "encode_batch", std::vector(texts.begin(), texts.end()), options.add_special_tokens,
        options.parse_special_tokens);
    for (const std::vector<TokenId>& text_ids : encoded) {
      const std::size_t first = ids.size();
      ids.append(text_ids);
      end_text(first, eos, ids, offsets);
    }
  }

  // Only for conversations, which parse special tokens. Python gets offsets from its own object.
  void encode_located(std::span<const MarkedText> texts, Buffer<TokenId>& ids,
                      Buffer<ByteRange>& ranges, std::vector<std::uint64_t>& offsets) override {
    std::vector<std::string_view> plain;
    std::vector<Pairs> literal;
    for (const MarkedText& marked : texts) {
      plain.push_back(marked.text);
      Pairs& in_characters = literal.emplace_back();
      if (!marked.literal.empty()) find_characters(marked.text);
      for (const ByteRange range : marked.literal) {
        in_characters.emplace_back(character_at(range.begin), character_at(range.end));
      }
    }
    const auto encoded = model_.call<std::vector<std::pair<std::vector<TokenId>, Pairs>>>(
        "encode_located", plain, literal);
    for (std::size_t i = 0; i < texts.size(); ++i) {
      find_characters(plain[i]);
      ids.append(encoded[i].first);
      for (const auto& [begin, end] : encoded[i].second) {
        ranges.push_back({starts_.at(begin), starts_.at(end)});
      }
      offsets.push_back(ids.size());
    }
  }

 private:
  using Pairs = std::vector<std::pair<std::uint32_t, std::uint32_t>>;

  // Python counts in characters.
  void find_characters(std::string_view text) {
    starts_.clear();
    for (std::size_t at = 0; at < text.size(); at += utf8::length(text[at])) starts_.push_back(at);
    starts_.push_back(text.size());
  }
  [[nodiscard]] std::uint32_t character_at(std::uint32_t byte) const {
    return std::ranges::lower_bound(starts_, byte) - starts_.begin();
  }

  std::vector<std::uint32_t> starts_;
  const PythonModel& model_;
};

std::unique_ptr<Encoder> PythonModel::new_encoder() const {
  return std::make_unique<PythonEncoder>(*this);
}

}  // namespace

std::shared_ptr<const TokenizerModel> python_model(TokenizerFiles files, nb::object backend) {
  return std::make_shared<PythonModel>(std::move(files), std::move(backend));
}

}  // namespace tokenmill
