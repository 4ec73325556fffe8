#pragma once

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "tokenizer/bpe/bpe_spec.h"

namespace tokenmill {

// BPE by its definition, in quadratic time: the oracle for PieceEncoder.
class ReferenceBpe {
 public:
  explicit ReferenceBpe(const BpeSpec& spec) : spec_(spec) {
    for (std::size_t rank = 0; rank < spec.merges.size(); ++rank) {
      ranks_[{spec.merges[rank].left, spec.merges[rank].right}] = rank;
    }
  }

  [[nodiscard]] std::vector<TokenId> encode(std::string_view piece) const {
    if (const TokenId whole = spec_.vocabulary.find(piece);
        spec_.ignore_merges && whole != kNoToken) {
      return {whole};
    }
    std::vector<TokenId> ids;
    for (std::size_t at = 0; at < piece.size(); ++at) {
      const TokenId id = spec_.vocabulary.find(piece.substr(at, 1));
      if (id != kNoToken) ids.push_back(id);
    }
    for (;;) {
      std::size_t best_rank = spec_.merges.size();
      auto best = ids.end();
      for (auto left = ids.begin(); ids.end() - left >= 2; ++left) {
        const auto found = ranks_.find({left[0], left[1]});
        if (found != ranks_.end() && found->second < best_rank) {
          best_rank = found->second;
          best = left;
        }
      }
      if (best == ids.end()) return ids;
      *best = spec_.merges[best_rank].merged;
      ids.erase(best + 1);
    }
  }

 private:
  const BpeSpec& spec_;
  std::map<std::pair<TokenId, TokenId>, std::size_t> ranks_;
};

}  // namespace tokenmill
