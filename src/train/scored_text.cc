#include "train/scored_text.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "loader/order/permutation.h"

namespace tokenmill::train {

ScoredText::ScoredText(Dataset dataset, const Tokenizer& tokenizer, const Framing& framing,
                       std::uint64_t max_tokens)
    : dataset_(std::move(dataset)), framing_(framing), width_(dataset_.token_bytes()) {
  const std::uint64_t documents = dataset_.size();
  const bool sampled = dataset_.num_tokens() > max_tokens;
  for (std::uint64_t i = 0; i < documents && max_tokens > 0; ++i) {
    Passage passage = whole(sampled ? loader::permute(0, documents, i) : i);
    if (passage.size() == 0) continue;
    passage.end = passage.begin + std::min<std::uint64_t>(passage.size(), max_tokens);
    max_tokens -= passage.size();
    const std::vector<TokenId> ids = dataset_[passage.document];
    passage.bytes =
        tokenizer.decode(std::span(ids).subspan(passage.begin, passage.size()), false).size();
    passages_.push_back(passage);
  }
  std::ranges::stable_sort(passages_, std::greater(), &Passage::size);
}

Passage ScoredText::whole(std::uint64_t document) const {
  const std::string_view stored = dataset_.stored_tokens(document);
  auto end = static_cast<std::uint32_t>(stored.size() / width_);
  if (end > 0 && framing_.eos && token(stored, end - 1) == *framing_.eos) --end;
  const std::uint32_t begin = framing_.bos || !framing_.eos ? 1 : 0;
  return {document, std::min(begin, end), end, 0};
}

void ScoredText::copy(const Passage& passage, std::int64_t from, std::size_t count,
                      std::int64_t* out) const {
  const std::string_view stored = dataset_.stored_tokens(passage.document);
  for (std::size_t i = 0; i < count; ++i) {
    const std::int64_t at = passage.begin + from + static_cast<std::int64_t>(i);
    out[i] = at < 0 ? framing_.eos.value_or(0) : token(stored, at);
  }
}

std::int64_t ScoredText::token(std::string_view stored, std::size_t index) const {
  TokenId id = 0;
  std::memcpy(&id, stored.data() + (index * width_), width_);
  return id;
}

}  // namespace tokenmill::train
