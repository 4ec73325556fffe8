#pragma once

#include <cstddef>
#include <cstdint>

#include "gpu/device/span.h"

// The queue between the GPU and the CPU thread that serves it, in pinned memory. It works like a
// disk's submission queue: the GPU's threads write their requests, and one then rings a doorbell.
// A round is the requests of one part, and has a serial number, from 1 on. Each word has one
// writer, so no read-modify-write operation crosses the bus.

namespace tokenmill::gpu {

struct alignas(16) PageRequest {
  std::uint64_t page;  // Pages are numbered through all files.
  std::uint64_t file;  // Among the round's.
};

struct Signals {
  // The GPU writes these, `asked` last.
  alignas(128) std::uint64_t asked;  // The serial number.
  std::uint64_t requests;

  // The server writes these, `answered` last.
  alignas(128) std::uint64_t answered;  // The serial number.
  std::uint64_t has_failed;
  std::uint64_t progress;  // It changes with each read, which renews the GPU's patience.
};

struct Mailbox {
  Span<Signals> signals;       // One.
  Span<PageRequest> requests;  // With room for all of a part's pages, so it is never full.
  Span<std::uint32_t> places;  // For each request, which of `pages` the server put it in.
  Span<std::byte> pages;
};

}  // namespace tokenmill::gpu
