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

// A rank's part of a shard. Of every `layers` records it draws on the one at `phase`, and of those
// it has the part from `begin` up to `end`, of the shard's weight times `ranks`.
struct Share {
  Shard shard;
  std::uint64_t ranks = 1;
  std::uint64_t layers = 1;
  std::uint64_t phase = 0;
  loader::Wide begin = 0;
  loader::Wide end = 0;

  [[nodiscard]] bool is_whole() const {
    return layers == 1 && end - begin == loader::Wide{shard.weight} * ranks;
  }
  // Records count from the shard's start.
  [[nodiscard]] bool has(std::uint64_t record) const;
};

// Appends the shards of input number `number`, which start at `cuts`. An empty file has none.
void add_shards(const InputFile& input, std::uint64_t number,
                const std::vector<std::uint64_t>& cuts, std::vector<Shard>& shards);

// Lays the shards end to end, and gives each rank an equal stretch. If that would be less than a
// window of shards, their records are first dealt out to layers, which follow one another: a rank
// that had only a file or two would live on whatever a filter leaves of those.
std::vector<Share> shares_of_rank(const std::vector<Shard>& shards, const LoaderOptions& options);

// The item at `place` in a list of `size` that is shuffled by `key`, if these options shuffle.
inline std::uint64_t shuffled(const LoaderOptions& options, std::uint64_t key, std::uint64_t size,
                              std::uint64_t place) {
  return options.shuffle == Shuffle::kNone ? place : loader::permute(key, size, place);
}

}  // namespace tokenmill::stream
