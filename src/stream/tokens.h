#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "base/buffer.h"
#include "loader/order/best_fit.h"

namespace tokenmill::stream {

using loader::Extent;

// Ids end to end, each of `width` bytes, and for conversations a Mark for each.
struct TokenView {
  std::uint64_t width = 0;
  std::string_view ids;
  std::span<const std::uint8_t> marks;

  [[nodiscard]] std::uint64_t size() const { return ids.size() / width; }
  [[nodiscard]] TokenView part(Extent extent) const {
    return {width, ids.substr(extent.begin * width, extent.length * width),
            marks.empty() ? marks : marks.subspan(extent.begin, extent.length)};
  }
};

// The same, owned.
struct Tokens {
  std::uint64_t width = 0;
  Buffer<char> ids{};
  Buffer<std::uint8_t> marks{};

  [[nodiscard]] TokenView view() const { return {width, {ids.data(), ids.size()}, marks}; }
  void append(const TokenView& more) {
    ids.append(more.ids);
    marks.append(more.marks);
  }
  void clear() {
    ids.clear();
    marks.clear();
  }
};

}  // namespace tokenmill::stream
