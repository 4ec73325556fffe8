#pragma once

#include <cstddef>
#include <cstdint>

#include "base/lesser.h"
#include "gpu/device/span.h"

namespace tokenmill::gpu {

// The most that a GPU's thread loads or stores at once.
struct alignas(16) Sixteen {
  std::uint64_t low;
  std::uint64_t high;
};

inline constexpr std::uint64_t kWarpThreads = 32;

// One of `lanes` threads' share of filling `to` with the bytes of `source` from `first` on. Neither
// need be aligned, yet neighbours store neighbouring 16 bytes, made of aligned loads. Those reach
// no further than the 8-byte words that the bytes lie in.
TOKENMILL_ANYWHERE inline void move_bytes(Span<std::byte> to, Span<const std::byte> source,
                                          std::uint64_t first, std::uint64_t lane,
                                          std::uint64_t lanes) {
  const std::uint64_t to_boundary = (0 - reinterpret_cast<std::uintptr_t>(to.address())) % 16;
  const std::uint64_t head = lesser(to_boundary, to.size());
  const std::uint64_t tail = head + ((to.size() - head) / 16 * 16);
  for (std::uint64_t i = lane; i < head; i += lanes) to[i] = source[first + i];
  for (std::uint64_t i = tail + lane; i < to.size(); i += lanes) to[i] = source[first + i];
  if (tail == head) return;

  const Span<Sixteen> body = to.part(head, tail - head).as<Sixteen>();
  const Span<const std::uint64_t> words = source.as<const std::uint64_t>();
  const std::uint64_t shift = (first + head) % 8 * 8;
  for (std::uint64_t i = lane; i < body.size(); i += lanes) {
    const std::uint64_t word = ((first + head) / 8) + (2 * i);
    Sixteen value{words[word], words[word + 1]};
    if (shift != 0) {
      value = {(value.low >> shift) | (value.high << (64 - shift)),
               (value.high >> shift) | (words[word + 2] << (64 - shift))};
    }
    body[i] = value;
  }
}

struct Move {
  std::uint64_t to;
  std::uint32_t from;
  std::uint32_t bytes;
};

// A warp for each move.
struct ScatterBytes {
  Span<const Move> moves;
  Span<const std::byte> from;
  Span<std::byte> to;

  TOKENMILL_ANYWHERE void operator()(std::uint64_t thread) const {
    const Move move = moves[thread / kWarpThreads];
    move_bytes(to.part(move.to, move.bytes), from, move.from, thread % kWarpThreads, kWarpThreads);
  }
};

}  // namespace tokenmill::gpu
