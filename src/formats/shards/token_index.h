#pragma once

#include <cstdint>

namespace tokenmill {

// A view of the file that divides a flat shard's tokens into documents. Damage throws Error, on
// opening or on reading the entry that it touches.
class TokenIndex {
 public:
  struct Extent {
    std::uint64_t begin;
    std::uint64_t bytes;
  };

  virtual ~TokenIndex() = default;

  // Where a document is in the .bin, from the file's first byte: inside it, and aligned.
  [[nodiscard]] virtual Extent extent(std::uint64_t document) const = 0;
  // Reads every entry.
  virtual void check() const = 0;
};

}  // namespace tokenmill
