#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "tokenizer/pieces/piece_key.h"
#include "tokenizer/pieces/piece_model.h"

namespace tokenmill {

// Pieces that were not in the cache, and the places in the output where their ids are missing.
// They wait, across texts, until there are hundreds. The model's tables then come into the CPU's
// cache once for all of them, and a new word that a text repeats is worked out once.
class PendingPieces {
 public:
  // Its ids belong before ids[position]. The text is copied.
  void add(const PieceKey& key, std::string_view text, std::size_t position);
  // Has fill_in() move `offsets.back()`, which is the size of the ids so far, along with them.
  void follow(std::vector<std::uint64_t>& offsets);

  [[nodiscard]] bool empty() const { return gaps_.empty(); }
  // Whether waiting longer would push them, or the ids to be moved, out of the CPU's cache.
  [[nodiscard]] bool is_full(std::size_t id_count) const {
    return !empty() &&
           (pieces_.size() >= kMostPieces || texts_.size() >= kMostBytes ||
            gaps_.size() >= 8 * kMostPieces || id_count - gaps_[0].position >= kMostIds);
  }

  // Has the model encode them, and puts the ids in their places.
  void fill_in(PieceModel& model, Buffer<TokenId>& ids);
  // The outcome, until clear(). Eight ids can be read wherever a piece's begin.
  [[nodiscard]] std::span<const PieceKey> keys() const { return keys_; }
  [[nodiscard]] std::string_view text_of(std::size_t i) const { return pieces_[i].text; }
  [[nodiscard]] std::span<const TokenId> ids_of(std::size_t i) const {
    return {&new_ids_[pieces_[i].first], pieces_[i].count};
  }

  void clear();

 private:
  static constexpr std::size_t kMostPieces = 512;
  static constexpr std::size_t kMostBytes = std::size_t{256} << 10;
  static constexpr std::size_t kMostIds = std::size_t{32} << 10;
  static constexpr int kRecentBits = 11;

  struct Gap {
    std::size_t position;
    std::size_t piece;
  };
  struct Followed {
    std::size_t offset;
    std::size_t gaps_before;
  };

  Buffer<PieceKey> keys_;
  Buffer<NewPiece> pieces_;  // Until fill_in(), `first` and `count` say where the text is.
  Buffer<char> texts_;
  Buffer<TokenId> new_ids_;
  Buffer<Gap> gaps_;
  Buffer<Followed> followed_;
  std::vector<std::uint64_t>* offsets_ = nullptr;
  // By hash, the piece that may be the same. A stale one does no harm, so this is never cleared.
  std::array<std::uint16_t, std::size_t{1} << kRecentBits> recent_{};
};

}  // namespace tokenmill
