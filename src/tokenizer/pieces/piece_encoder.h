#pragma once

#include <memory>

#include "base/buffer.h"
#include "tokenizer/pieces/piece_model.h"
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

  // No piece ends in the byte 0xFF.
  void encode(const Pieces& pieces, Buffer<TokenId>& ids) { stages_->encode(pieces, ids); }

  // There is one kind for each width of ids.
  class Stages {
   public:
    virtual ~Stages() = default;
    virtual void encode(const Pieces& pieces, Buffer<TokenId>& ids) = 0;
  };

 private:
  std::unique_ptr<Stages> stages_;
};

}  // namespace tokenmill
