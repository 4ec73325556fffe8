#pragma once

#include <cstdint>
#include <vector>

#include "engine/plan.h"
#include "loader/order/permutation.h"
#include "tokenmill/loader.h"

// Which records a rank gets. This is part of the order, and so uses integers alone.

namespace tokenmill::stream {

inline constexpr std::uint64_t kOrderVersion = 1;

// A piece of an input that can be read by itself.
struct Shard {
  Range range;
  std::uint64_t weight = 0;  // About how much text it holds.
};

// A rank's part of a shard: that from `begin` up to `end`, of its weight times `ranks`.
struct Share {
  Shard shard;
  std::uint64_t ranks = 1;
  loader::Wide begin = 0;
  loader::Wide end = 0;

  [[nodiscard]] bool is_whole() const { return end - begin == loader::Wide{shard.weight} * ranks; }
  // Records count from the shard's start.
  [[nodiscard]] bool has(std::uint64_t record) const;
};

// Appends the shards of input number `number`, which start at `cuts`. An empty file has none.
void add_shards(const InputFile& input, std::uint64_t number,
                const std::vector<std::uint64_t>& cuts, std::vector<Shard>& shards);

// Lays the shards end to end, and gives each rank an equal stretch. It has whole shards but for its
// first and last, so little is read twice, however few or unequal the files are.
std::vector<Share> shares_of_rank(const std::vector<Shard>& shards, const LoaderOptions& options);

// The item at `place` in a list of `size` that is shuffled by `key`, if these options shuffle.
inline std::uint64_t shuffled(const LoaderOptions& options, std::uint64_t key, std::uint64_t size,
                              std::uint64_t place) {
  return options.shuffle == Shuffle::kNone ? place : loader::permute(key, size, place);
}

}  // namespace tokenmill::stream
