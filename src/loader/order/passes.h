#pragma once

#include <cstdint>

#include "base/lesser.h"
#include "loader/order/permutation.h"

namespace tokenmill::loader {

struct Pick {
  std::uint64_t row = 0;
  std::uint64_t cut = 0;  // How many tokens later than usual concatenated rows are cut.
};

struct InPass {
  std::uint64_t key;
  std::uint64_t size;
  std::uint64_t index;
};

// A source's order, but for the shuffle of blocks. It has no state, so kernels compute it too.
struct Passes {
  std::uint64_t rows;
  std::uint64_t epoch_samples;
  std::uint64_t cuts;  // How many places there are to choose a pass's cut from.
  std::uint64_t subset_key;
  std::uint64_t lap_key;
  bool permutes;

  // An epoch is whole passes over the rows, then one over a fixed subset to make up its size.
  [[nodiscard]] TOKENMILL_ANYWHERE InPass in_pass(std::uint64_t number) const {
    const std::uint64_t in_epoch = number % epoch_samples;
    const std::uint64_t pass = in_epoch / rows;
    return {.key = hash(hash(lap_key, number / epoch_samples), pass),
            .size = lesser(rows, epoch_samples - (pass * rows)),
            .index = in_epoch % rows};
  }

  [[nodiscard]] TOKENMILL_ANYWHERE Pick pick(InPass at) const {
    const std::uint64_t index = permutes ? permute(hash(at.key, 0), at.size, at.index) : at.index;
    if (at.size == rows) return {index, hash(at.key, 1) % cuts};
    // One row from each of `size` equal stretches, which keeps the subset in stored order.
    const std::uint64_t begin = scaled(index, rows, at.size);
    const std::uint64_t end = scaled(index + 1, rows, at.size);
    return {begin + (hash(subset_key, index) % (end - begin)), 0};
  }
};

}  // namespace tokenmill::loader
