#pragma once

#include <cstddef>
#include <cstdint>

#include "gpu/device/atomics.h"
#include "gpu/reads/move_bytes.h"
#include "gpu/reads/queue/gpu_cache.h"
#include "gpu/reads/queue/mailbox.h"
#include "gpu/reads/queue/waiting.h"

// A round is four kernels. Of all their threads just one waits, and only for the CPU. So none can
// deadlock, however many threads there are for the cache's frames or the GPU's cores. A frame is
// written and read in different kernels, so no core's L1 cache can have what it held before.

namespace tokenmill::gpu {

// What a range needs of one page.
struct alignas(16) Piece {
  PageRequest request;
  std::uint64_t to;
  std::uint32_t first;  // In the page.
  std::uint32_t bytes;
};

struct FoundPiece {
  std::uint64_t to;
  std::uint32_t first;
  std::uint32_t bytes;
  std::uint32_t frame;  // kNoFrame after a miss.
  std::uint32_t entry;  // In the MissTable, then.
};

struct RoundCounts {
  std::uint32_t hits;
  std::uint32_t requests;
};

enum class Outcome : std::uint32_t { kServed, kFailed, kTimedOut };

struct RoundReport {
  RoundCounts counts;
  Outcome outcome;
};

// What a round's kernels share. All but `mailbox` is in device memory.
struct Round {
  GpuCache cache;
  MissTable misses;
  // The cache's frames, and then a spare one for each request, in case it finds no room there.
  Span<std::byte> frames;
  std::uint64_t page_bytes;
  std::uint64_t page_threads;  // So many copy a page together: whole warps.
  Span<FoundPiece> found;
  Span<std::uint32_t> entries;  // Each request's, in the MissTable.
  Span<RoundCounts> counts;     // One, which is zero between rounds.
  Span<RoundReport> report;     // One.
  Mailbox mailbox;
};

// A thread for each piece. It holds its page, or asks for it, or finds that another has asked.
struct FindPages {
  Round round;
  Span<const Piece> pieces;

  TOKENMILL_ANYWHERE void operator()(std::uint64_t thread) const {
    const Piece piece = pieces[thread];
    const std::uint32_t frame = round.cache.hold(piece.request.page);
    if (frame != kNoFrame) tally(round.counts[0].hits, 1U);
    const std::uint32_t entry = frame == kNoFrame ? ask_for(piece.request) : 0;
    round.found[thread] = {piece.to, piece.first, piece.bytes, frame, entry};
  }

  [[nodiscard]] TOKENMILL_ANYWHERE std::uint32_t ask_for(const PageRequest& request) const {
    const MissTable::Noted noted = round.misses.note(request.page);
    if (!noted.is_first) return noted.entry;
    const std::uint32_t ticket = tally(round.counts[0].requests, 1U);
    round.mailbox.requests[ticket] = request;
    round.entries[ticket] = noted.entry;
    const std::uint32_t frame = round.cache.claim(request.page);
    const auto spare = static_cast<std::uint32_t>(round.cache.states.size() + ticket);
    round.misses.frames[noted.entry] = frame == kNoFrame ? spare : frame;
    return noted.entry;
  }
};

// One thread, which rings the doorbell and waits for the answer.
struct AwaitPages {
  Round round;
  std::uint64_t serial;
  std::int64_t patience_nanoseconds;
  Span<RoundReport> for_host;  // One, in pinned memory.

  TOKENMILL_ANYWHERE void operator()(std::uint64_t) const {
    const RoundCounts counts = round.counts[0];
    round.counts[0] = {};
    Signals& signals = round.mailbox.signals[0];
    signals.requests = counts.requests;
    store_across_bus(signals.asked, serial);
    const RoundReport report{counts, counts.requests == 0 ? Outcome::kServed : await(signals)};
    round.report[0] = report;
    for_host[0] = report;
  }

  TOKENMILL_ANYWHERE Outcome await(Signals& signals) const {
    Patience patience(patience_nanoseconds);
    std::uint64_t seen = 0;
    while (load_across_bus(signals.answered) != serial) {
      const std::uint64_t progress = load_across_bus(signals.progress);
      if (progress != seen) patience.renew();
      seen = progress;
      if (!patience.wait_a_little()) return Outcome::kTimedOut;
    }
    return load_across_bus(signals.has_failed) != 0 ? Outcome::kFailed : Outcome::kServed;
  }
};

// `page_threads` for each request that there may be. They bring its page across the bus. After a
// failure they give its frame up instead, so that the cache holds only good pages.
struct FillPages {
  Round round;

  TOKENMILL_ANYWHERE void operator()(std::uint64_t thread) const {
    const std::uint64_t ticket = thread / round.page_threads;
    const std::uint64_t lane = thread % round.page_threads;
    const RoundReport report = round.report[0];
    if (ticket >= report.counts.requests) return;
    const bool is_served = report.outcome == Outcome::kServed;
    const std::uint32_t entry = round.entries[ticket];
    const std::uint32_t frame = round.misses.frames[entry];
    if (lane == 0) {
      round.misses.pages[entry] = 0;
      if (frame < round.cache.states.size()) {
        is_served ? round.cache.mark_loaded(frame) : round.cache.mark_empty(frame);
      }
    }
    if (!is_served) return;
    const std::uint64_t bytes = round.page_bytes;
    const auto to = round.frames.part(frame * bytes, bytes).as<Sixteen>();
    const auto from =
        round.mailbox.pages.part(round.mailbox.places[ticket] * bytes, bytes).as<const Sixteen>();
    for (std::uint64_t i = lane; i < to.size(); i += round.page_threads) to[i] = from[i];
  }
};

// `page_threads` for each piece.
struct CopyPieces {
  Round round;
  Span<std::byte> to;

  TOKENMILL_ANYWHERE void operator()(std::uint64_t thread) const {
    const FoundPiece piece = round.found[thread / round.page_threads];
    const std::uint64_t lane = thread % round.page_threads;
    const bool is_hit = piece.frame != kNoFrame;
    // Nothing is evicted until the next round, so the other lanes can go on reading.
    if (is_hit && lane == 0) round.cache.release(piece.frame);
    if (round.report[0].outcome != Outcome::kServed) return;
    const std::uint64_t frame = is_hit ? piece.frame : round.misses.frames[piece.entry];
    move_bytes(to.part(piece.to, piece.bytes),
               round.frames.part(frame * round.page_bytes, round.page_bytes), piece.first, lane,
               round.page_threads);
  }
};

}  // namespace tokenmill::gpu
