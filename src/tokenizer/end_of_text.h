#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "base/buffer.h"
#include "tokenmill/tokenizer.h"

// A text ends in one EOS, which is added unless it is already last.

namespace tokenmill {

// For a text whose ids run from ids[first] to the end.
inline void end_text(std::size_t first, std::optional<TokenId> eos, Buffer<TokenId>& ids,
                     std::vector<std::uint64_t>& offsets) {
  if (eos && (ids.size() == first || ids[ids.size() - 1] != *eos)) ids.push_back(*eos);
  offsets.push_back(ids.size());
}

// The same rule in hindsight, for an encoder that learns a text's last id only at the end of the
// batch. It has given an EOS to each of the texts from ids[begin] on.
inline void drop_second_eos(std::size_t begin, Buffer<TokenId>& ids,
                            std::span<std::uint64_t> ends) {
  std::size_t kept = begin;
  for (std::uint64_t& end : ends) {
    const bool twice = end - begin >= 2 && ids[end - 2] == ids[end - 1];
    const std::size_t count = end - begin - (twice ? 1 : 0);
    if (kept != begin) std::memmove(&ids[kept], &ids[begin], count * sizeof(TokenId));
    kept += count;
    begin = std::exchange(end, kept);
  }
  ids.resize(kept);
}

}  // namespace tokenmill
