#pragma once

#include <cstdint>

#include "base/lesser.h"
#include "gpu/bpe/cuts.h"
#include "gpu/bpe/lookups.h"
#include "gpu/device/atomics.h"
#include "tokenizer/split/piece_rules.h"

namespace tokenmill::gpu {

// In place of an id, for the host: a text ends here, or a stretch that is too long starts.
inline constexpr std::uint32_t kStop = kNone - 1;

inline constexpr std::uint32_t kSplitTile = 16;
static_assert(kSplitTile <= kLongestStretch);

// A thread splits the stretches that start in its tile of bytes. It writes the id of a piece that
// is one token, and queues any other, so that the warps which merge have no idle threads.
struct SplitText {
  Span<const char> text;  // Ends in kTextEnd.
  Pattern pattern;
  Span<const std::uint8_t> classes;
  WholePieces wholes;
  Span<std::uint32_t> ids;    // One for each byte, all kNone.
  Span<std::uint32_t> queue;  // Each piece's place and size.
  Span<std::uint32_t> queued;

  TOKENMILL_ANYWHERE void operator()(std::uint64_t tile) const {
    const Cuts cuts(pattern, &classes[0]);
    auto at = static_cast<std::uint32_t>(tile * kSplitTile);
    const std::uint64_t tile_end = lesser(at + kSplitTile, text.size());
    while (at != 0 && at < tile_end && !cuts.is_before(&text[at])) ++at;
    while (at < tile_end) {
      if (text[at] == kTextEnd) {
        ids[at++] = kStop;
        continue;
      }
      std::uint32_t end = at + 1;
      for (; !cuts.is_before(&text[end]); ++end) {
        if (end - at < kLongestStretch) continue;
        ids[at] = kStop;
        return;
      }
      split(at, end);
      at = end;
    }
  }

  TOKENMILL_ANYWHERE void split(std::uint32_t at, std::uint32_t end) const {
    const PieceRules rules(pattern, &classes[0], &text[end]);
    while (at != end) {
      const char* const piece = &text[at];
      const auto size = static_cast<std::uint32_t>(rules.piece_end(piece) - piece);
      if (const std::uint32_t id = wholes.find(piece, size); id != kNone) {
        ids[at] = id;
      } else if (size > 1) {  // A byte that the vocabulary lacks gives nothing.
        queue[tally(queued[0], 1U)] = packed(at, size);
      }
      at += size;
    }
  }
};

}  // namespace tokenmill::gpu
