#pragma once

#include <cstdint>

#include "base/lesser.h"
#include "gpu/batches/field_kernels.h"
#include "loader/order/draws.h"
#include "loader/order/passes.h"

namespace tokenmill::gpu {

// A source that is on the GPU. Under Packing::kConcat its segments are its documents, followed by
// the first few again, since its tokens form a ring. Otherwise its rows are listed.
struct ResidentSource {
  std::uint64_t tokens = 0;
  std::uint64_t first_segment = 0;
  std::uint64_t past_segments = 0;
  std::uint64_t first_row = 0;
  bool is_concatenated = false;
  bool keeps_tail = false;
};

struct ResidentTables {
  Span<const ResidentSource> sources;
  Span<const loader::RowSpan> rows;  // Both sides of a pair in turn.
  Span<const loader::Segment> segments;
};

struct PickedSample {
  std::uint64_t source = 0;
  loader::Pick pick;
};

template <typename T>
using DeviceTable = Span<const T>;

// A run's order, but for the shuffle of blocks.
struct DeviceOrder {
  loader::DrawTables<DeviceTable> mixture;
  Span<const loader::Passes> passes;  // For each source.

  [[nodiscard]] TOKENMILL_ANYWHERE PickedSample pick(std::uint64_t sample) const {
    const loader::Draw draw = mixture.draw(sample);
    const loader::Passes source = passes[draw.source];
    return {draw.source, source.pick(source.in_pass(draw.number))};
  }
};

// What loader::Sampler does, with a thread for each row of each step.
struct LocateRows {
  BatchLayout layout;
  ResidentTables tables;
  DeviceOrder order;
  Span<const PickedSample> picked;  // If the host has chosen, for each sample of each step.
  std::uint64_t batch_size;
  std::uint64_t run_samples;
  std::uint64_t first_samples[kMostStepsALaunch];
  Span<loader::RowSpan> rows;

  TOKENMILL_ANYWHERE void operator()(std::uint64_t thread) const {
    const std::uint64_t step = thread / layout.rows;
    const std::uint64_t side = thread % layout.rows / batch_size;
    const std::uint64_t in_batch = thread % batch_size;
    const std::uint64_t sample = first_samples[step] + in_batch;
    if (sample >= run_samples) {
      rows[thread] = loader::RowSpan{};
      return;
    }
    const PickedSample chosen =
        picked.size() == 0 ? order.pick(sample) : picked[(step * batch_size) + in_batch];
    const ResidentSource source = tables.sources[chosen.source];
    const std::uint64_t sides = layout.rows / batch_size;
    rows[thread] = source.is_concatenated
                       ? cut(source, chosen.pick)
                       : tables.rows[source.first_row + (chosen.pick.row * sides) + side];
  }

  [[nodiscard]] TOKENMILL_ANYWHERE loader::RowSpan cut(const ResidentSource& source,
                                                       loader::Pick pick) const {
    const std::uint64_t place = (pick.row * layout.seq_len) + pick.cut;
    std::uint64_t length = layout.seq_len + layout.shift;
    if (source.keeps_tail) length = lesser(length, source.tokens - place);
    const std::uint64_t first =
        loader::last_where(source.first_segment, source.past_segments,
                           [&](std::uint64_t i) { return tables.segments[i].place <= place; });
    const std::uint64_t last = loader::last_where(
        first, lesser(first + length, source.past_segments),
        [&](std::uint64_t i) { return tables.segments[i].place < place + length; });
    return {place, first, static_cast<std::uint32_t>(length),
            static_cast<std::uint32_t>(last + 1 - first)};
  }
};

}  // namespace tokenmill::gpu
