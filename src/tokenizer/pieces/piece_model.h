#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "base/buffer.h"
#include "tokenizer/pieces/cut_table.h"

namespace tokenmill {

// A piece that is not in the cache. simd::kPadding bytes on each side of its text can be read.
struct NewPiece {
  std::string_view text;
  bool is_part;  // It was cut out of a longer one.
  // The answer: where its ids are, and how many.
  std::uint32_t first;
  std::uint32_t count;
};

// Works out the ids of pieces, which depend on nothing but each piece. It belongs to one thread.
class PieceModel {
 public:
  virtual ~PieceModel() = default;

  // Puts each piece's ids somewhere in `ids`, which starts empty, and says where.
  virtual void encode(std::span<NewPiece> pieces, Buffer<TokenId>& ids) = 0;

  // Where a long piece may be cut into parts that are encoded alone; null for nowhere.
  [[nodiscard]] virtual const CutTable* cuts() const { return nullptr; }
  // Whether a part may get other ids than a whole piece with the same bytes.
  [[nodiscard]] virtual bool parts_differ() const { return false; }
};

}  // namespace tokenmill
