#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tokenmill/dataset.h"
#include "tokenmill/tokenizer.h"

namespace tokenmill::train {

// What `prepare` put around each document.
struct Framing {
  std::optional<TokenId> bos;
  std::optional<TokenId> eos;
};

// The tokens [begin, end) of a document, which a model is asked to predict.
struct Passage {
  std::uint64_t document;
  std::uint32_t begin;
  std::uint32_t end;
  std::uint64_t bytes;  // Of their text.

  [[nodiscard]] std::uint32_t size() const { return end - begin; }
};

// The text that an evaluation scores, whatever the model: each document less its BOS and EOS. The
// first token follows BOS, or else EOS; if there is neither, it is only context.
class ScoredText {
 public:
  // If there are over `max_tokens`, it takes that many, from documents in a fixed random order.
  ScoredText(Dataset dataset, const Tokenizer& tokenizer, const Framing& framing,
             std::uint64_t max_tokens);

  // The longest first, and none empty.
  [[nodiscard]] const std::vector<Passage>& passages() const { return passages_; }
  // Writes `count` tokens from the passage's token number `from`. -1 is the one before it.
  void copy(const Passage& passage, std::int64_t from, std::size_t count, std::int64_t* out) const;

 private:
  [[nodiscard]] Passage whole(std::uint64_t document) const;
  [[nodiscard]] std::int64_t token(std::string_view stored, std::size_t index) const;

  Dataset dataset_;
  Framing framing_;
  std::size_t width_;
  std::vector<Passage> passages_;
};

}  // namespace tokenmill::train
