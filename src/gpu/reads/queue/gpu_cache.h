#pragma once

#include <cstdint>

#include "gpu/device/atomics.h"
#include "gpu/device/span.h"
#include "gpu/reads/queue/page_sets.h"

// Which pages the GPU holds. Any number of one kernel's threads may use it at once. None ever waits
// for another, so it doesn't matter which of them share a warp, or are resident.

namespace tokenmill::gpu {

inline constexpr std::uint32_t kNoFrame = 0xFFFFFFFF;

// A frame's state is one word, which is 0 if it is empty:
//
//   | page + 1 (48 bits) | loading | used | references (14 bits) |
struct GpuCache {
  static constexpr std::uint64_t kUsed = 1U << 14;
  static constexpr std::uint64_t kReferences = kUsed - 1;
  static constexpr std::uint64_t kLoading = 1U << 15;
  static constexpr std::uint64_t kOneLess = ~std::uint64_t{0};

  Span<std::uint64_t> states;  // kSetFrames for each set.
  Span<std::uint32_t> hands;   // Each set's clock.

  // The page's frame, which isn't evicted until release(). kNoFrame if it is absent or loading.
  [[nodiscard]] TOKENMILL_ANYWHERE std::uint32_t hold(std::uint64_t page) const {
    const std::uint64_t first = set_of(page, hands.size()) * kSetFrames;
    for (std::uint64_t frame = first; frame < first + kSetFrames; ++frame) {
      std::uint64_t& state = states[frame];
      if (!is_of(load(state), page)) continue;
      // Unlike a compare-and-swap, this needs no second try when many want one page.
      const std::uint64_t before = fetch_add(state, std::uint64_t{1});
      if (!is_of(before, page)) {  // It was evicted just now.
        fetch_add(state, kOneLess);
        break;
      }
      if ((before & (kUsed | kReferences)) == 0) fetch_add(state, kUsed);
      return static_cast<std::uint32_t>(frame);
    }
    return kNoFrame;
  }

  // Evicts a page for this one, which one thread alone may ask. The clock passes over a page that
  // was used since it last came by. kNoFrame if the whole set is held or loading.
  [[nodiscard]] TOKENMILL_ANYWHERE std::uint32_t claim(std::uint64_t page) const {
    const std::uint64_t set = set_of(page, hands.size());
    const std::uint64_t hand = tally(hands[set], 1U);
    for (std::uint32_t step = 0; step < 2 * kSetFrames; ++step) {
      const std::uint64_t frame = (set * kSetFrames) + ((hand + step) % kSetFrames);
      std::uint64_t state = load(states[frame]);
      if ((state & (kLoading | kReferences)) != 0) continue;
      if ((state & kUsed) != 0) {
        compare_exchange(states[frame], state, state - kUsed);
      } else if (compare_exchange(states[frame], state, tag_of(page) | kLoading)) {
        if (step != 0) tally(hands[set], step);
        return static_cast<std::uint32_t>(frame);
      }
    }
    return kNoFrame;
  }

  // These three belong in a later kernel than hold() and claim().

  TOKENMILL_ANYWHERE void release(std::uint32_t frame) const { tally(states[frame], kOneLess); }
  TOKENMILL_ANYWHERE void mark_loaded(std::uint32_t frame) const { states[frame] &= ~kLoading; }
  TOKENMILL_ANYWHERE void mark_empty(std::uint32_t frame) const { states[frame] = 0; }

  TOKENMILL_ANYWHERE static std::uint64_t tag_of(std::uint64_t page) { return (page + 1) << 16; }
  TOKENMILL_ANYWHERE static bool is_of(std::uint64_t state, std::uint64_t page) {
    return (state & ~(kUsed | kReferences)) == tag_of(page);
  }
};

// The pages that a round has missed, so that each is asked for once.
struct MissTable {
  struct Noted {
    std::uint32_t entry;
    bool is_first;
  };

  Span<std::uint64_t> pages;   // Page + 1, or 0. A power of two, and never over half full.
  Span<std::uint32_t> frames;  // Where each is loaded. Only a later kernel may read it.

  [[nodiscard]] TOKENMILL_ANYWHERE Noted note(std::uint64_t page) const {
    for (std::uint64_t probe = scrambled(page);; ++probe) {
      const auto entry = static_cast<std::uint32_t>(probe & (pages.size() - 1));
      std::uint64_t found = 0;
      const bool is_first = compare_exchange(pages[entry], found, page + 1);
      if (is_first || found == page + 1) return {entry, is_first};
    }
  }
};

}  // namespace tokenmill::gpu
