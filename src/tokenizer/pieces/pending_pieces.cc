#include "tokenizer/pieces/pending_pieces.h"

#include <cstring>

#include "tokenizer/split/splitter.h"

namespace tokenmill {

void PendingPieces::add(const PieceKey& key, std::string_view text, std::size_t position) {
  std::uint16_t& recent = recent_[key.hash() >> (64 - kRecentBits)];
  const bool is_known = recent < keys_.size() && keys_[recent] == key &&
                        (!key.has(PieceKey::kLong) ||
                         std::string_view(&texts_[pieces_[recent].first], text.size()) == text);
  if (!is_known) {
    if (texts_.empty()) padded_room(texts_, 0);
    check_piece_fits(texts_.size() + text.size());
    recent = static_cast<std::uint16_t>(keys_.size());
    keys_.push_back(key);
    pieces_.push_back({{},
                       key.has(PieceKey::kPart),
                       static_cast<std::uint32_t>(texts_.size()),
                       static_cast<std::uint32_t>(text.size())});
    char* const copy = texts_.room_for(text.size() + sizeof key);
    if (key.has(PieceKey::kLong)) {
      text.copy(copy, text.size());
    } else {
      std::memcpy(copy, &key, sizeof key);
    }
    texts_.set_end(copy + text.size());
  }
  gaps_.push_back({position, recent});
}

void PendingPieces::follow(std::vector<std::uint64_t>& offsets) {
  offsets_ = &offsets;
  if (!empty()) followed_.push_back({offsets.size() - 1, gaps_.size()});
}

void PendingPieces::fill_in(PieceModel& model, Buffer<TokenId>& ids) {
  std::memset(texts_.room_for(simd::kPadding), ' ', simd::kPadding);
  for (NewPiece& piece : pieces_) piece.text = {&texts_[piece.first], piece.count};
  new_ids_.clear();
  model.encode(pieces_, new_ids_);
  new_ids_.room_for(8);

  std::size_t added = 0;
  const Gap* gap = gaps_.begin();
  const auto count_up_to = [&](const Gap* end) {
    for (; gap != end; ++gap) added += pieces_[gap->piece].count;
  };
  for (const Followed& followed : followed_) {
    count_up_to(gaps_.begin() + followed.gaps_before);
    (*offsets_)[followed.offset] += added;
  }
  count_up_to(gaps_.end());

  // From the end, so that nothing is overwritten before it has moved.
  std::size_t unmoved = ids.size();
  TokenId* out = ids.room_for(added + 1) + added;
  ids.set_end(out);
  while (gap != gaps_.begin()) {
    --gap;
    const std::size_t between = unmoved - gap->position;
    out -= between;
    std::memmove(out, &ids[gap->position], between * sizeof(TokenId));
    const std::span<const TokenId> own = ids_of(gap->piece);
    out -= own.size();
    std::memcpy(out, own.data(), own.size_bytes());
    unmoved = gap->position;
  }
}

void PendingPieces::clear() {
  keys_.clear();
  pieces_.clear();
  texts_.clear();
  gaps_.clear();
  followed_.clear();
}

}  // namespace tokenmill
