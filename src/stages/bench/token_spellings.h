#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "tokenmill/tokenizer.h"

namespace tokenmill {

// A piece of text for each token id, laid out for copying many of them end to end.
class TokenSpellings {
 public:
  // For the next id, from 0.
  void add(std::string_view spelling) {
    bytes_.append(spelling);
    std::memset(bytes_.room_for(kStep), 0, kStep);
    starts_.push_back(static_cast<std::uint32_t>(bytes_.size()));
    longest_ = std::max(longest_, spelling.size());
  }

  void append(std::span<const TokenId> ids, Buffer<char>& out) const {
    // A few at a time, or a long document would reserve the longest spelling for every token.
    constexpr std::size_t kMostAtOnce = 1024;
    const char* const bytes = bytes_.data();
    const std::uint32_t* const starts = starts_.data();
    while (!ids.empty()) {
      const std::span<const TokenId> some = ids.first(std::min(ids.size(), kMostAtOnce));
      char* to = out.room_for((some.size() * longest_) + kStep);
      for (const TokenId id : some) {
        const char* const from = bytes + starts[id];
        const std::size_t size = starts[id + 1] - starts[id];
        std::memcpy(to, from, kStep);
        if (size > kStep) [[unlikely]]
          std::memcpy(to, from, size);
        to += size;
      }
      out.set_end(to);
      ids = ids.subspan(some.size());
    }
  }

 private:
  // Copying a fixed size takes no call and no branch. The next spelling overwrites the excess.
  static constexpr std::size_t kStep = 32;

  Buffer<char> bytes_;
  std::vector<std::uint32_t> starts_{0};
  std::size_t longest_ = 0;
};

}  // namespace tokenmill
