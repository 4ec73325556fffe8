#pragma once

#include <memory>

#include "base/buffer.h"
#include "tokenizer/pieces/pending_pieces.h"
#include "tokenizer/split/splitter.h"

namespace tokenmill {

// Turns pieces into ids, for one thread. Each stage runs over many pieces before the next begins,
// so that none waits for memory:
//   1. make each piece's key, and prefetch its place in the cache;
//   2. copy the ids of those that are there, and note where each of the others belongs;
//   3. have the model encode those others together, remember them, and put them in their places.
class PieceEncoder {
 public:
  // All ids are below `id_limit`. The model must outlive this.
  PieceEncoder(PieceModel& model, std::size_t id_limit, std::size_t cache_bytes);

  // Appends the ids of those pieces that are in the cache; settle() fills in the others. Meanwhile
  // more may be appended to `ids`, here or elsewhere. No piece ends in the byte 0xFF.
  void add(const Pieces& pieces, Buffer<TokenId>& ids) { stages_->add(pieces, ids); }
  // Appends where `ids` will end, once they are settled.
  void add_offset(const Buffer<TokenId>& ids, std::vector<std::uint64_t>& offsets) {
    offsets.push_back(ids.size());
    stages_->pending().follow(offsets);
  }
  void settle(Buffer<TokenId>& ids) { stages_->settle(ids); }
  // Drops what an exception may have left unsettled.
  void clear() { stages_->pending().clear(); }

  // There is one kind for each width of ids.
  class Stages {
   public:
    virtual ~Stages() = default;
    virtual void add(const Pieces& pieces, Buffer<TokenId>& ids) = 0;
    virtual void settle(Buffer<TokenId>& ids) = 0;
    virtual PendingPieces& pending() = 0;
  };

 private:
  std::unique_ptr<Stages> stages_;
};

}  // namespace tokenmill
