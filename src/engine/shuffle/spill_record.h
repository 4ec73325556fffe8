#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/batch.h"

// A document on its way from its task to its shuffled place. Private to one version of tokenmill.

namespace tokenmill {

// The bytes of each member follow, in this order.
struct SpillSizes {
  std::uint32_t tokens = 0;
  std::uint32_t marks = 0;
  std::uint32_t text = 0;
  std::uint32_t id = 0;
  std::uint32_t domain = 0;
  std::uint32_t record = 0;
};

struct SpillHeader {
  // Of all that follows it. Otherwise damage here would pass into shards with sound checksums.
  std::uint64_t checksum = 0;
  std::uint64_t key = 0;  // Documents are put in the order of this.
  std::uint64_t input = 0;
  std::uint64_t line = 0;  // From 0, in the part of the input that the task read.
  std::uint64_t held_out = 0;
  SpillSizes sizes;

  // With the header's own.
  [[nodiscard]] std::uint64_t bytes() const {
    return sizeof(SpillHeader) + sizes.tokens + sizes.marks + sizes.text + sizes.id + sizes.domain +
           sizes.record;
  }
};

// Which of a batch's columns a run fills, and its sinks read.
struct SpillColumns {
  unsigned token_bytes = 0;
  bool marks = false;
  bool domains = false;
  bool records = false;
};

// `header` has its key, input and line. `record` comes back in Batch::records.
void append_spilled(SpillHeader header, const Batch& batch, std::size_t row,
                    std::string_view record, const SpillColumns& columns, Buffer<char>& out);

// Adds a row for a whole record. Returns false, with nothing added, if it is damaged.
bool restore_spilled(std::string_view stored, const SpillColumns& columns,
                     std::uint64_t line_offset, Batch& batch);

}  // namespace tokenmill
