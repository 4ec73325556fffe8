#pragma once

#include <cstddef>
#include <cstdint>

#include "base/lesser.h"
#include "gpu/device/atomics.h"
#include "gpu/device/span.h"
#include "loader/batches/segments.h"
#include "loader/order/permutation.h"
#include "tokenmill/training.h"

// From stored tokens to the fields of a few steps' batches, as loader::RowWriter makes them.

namespace tokenmill::gpu {

inline constexpr std::uint32_t kMostStepsALaunch = 16;

// A batch is one array of int64, which starts with input_ids. It has under 2^31 tokens, and so has
// a launch.
struct BatchLayout {
  std::uint32_t rows = 0;
  std::uint32_t seq_len = 0;
  std::uint32_t shift = 0;
  std::uint32_t padding = 0;
  std::uint64_t vocabulary = 0;
  // Where the other fields start, or 0 for one that isn't wanted.
  std::uint64_t labels_at = 0;
  std::uint64_t positions_at = 0;
  std::uint64_t cu_seqlens_at = 0;
  std::uint64_t values = 0;

  [[nodiscard]] TOKENMILL_ANYWHERE std::uint32_t tokens() const { return rows * seq_len; }
  [[nodiscard]] TOKENMILL_ANYWHERE Span<std::int32_t> cu_seqlens(Span<std::int64_t> batch) const {
    return batch.part(cu_seqlens_at, values - cu_seqlens_at).as<std::int32_t>();
  }
};

// The rows of each step in turn, however their tokens got to the GPU.
struct StoredRows {
  Span<const loader::RowSpan> rows;
  Span<const loader::Segment> segments;
  Span<const std::byte> tokens;
  Span<const std::byte> marks;
};

struct StepOutputs {
  Span<std::int64_t> of_step[kMostStepsALaunch];
};

// Stretches between two restarts of the positions.
struct Sequences {
  std::uint32_t count = 0;
  std::uint32_t longest = 0;

  TOKENMILL_ANYWHERE void add(Sequences more) {
    count += more.count;
    longest = more.longest > longest ? more.longest : longest;
  }
};

// What the host learns of a step, in pinned memory.
struct StepReport {
  Sequences sequences;
  std::uint32_t has_unknown_id = 0;
};

// A thread for each place in a batch.
struct WidenRows {
  BatchLayout layout;
  StoredRows stored;
  StepOutputs outputs;
  Span<StepReport> reports;

  TOKENMILL_ANYWHERE void operator()(std::uint64_t thread) const {
    const auto number = static_cast<std::uint32_t>(thread);  // Which divides much faster.
    const std::uint32_t step = number / layout.tokens();
    const std::uint32_t column = number % layout.seq_len;
    const loader::RowSpan row = stored.rows[number / layout.seq_len];
    const Fields fields = column < row.length
                              ? fields_at(row, column, step)
                              : Fields{layout.padding, loader::kIgnoredLabel, column - row.length};
    const Span<std::int64_t> batch = outputs.of_step[step];
    const std::uint32_t at = number % layout.tokens();
    batch[at] = fields.id;
    if (layout.labels_at != 0) batch[layout.labels_at + at] = fields.label;
    if (layout.positions_at != 0) batch[layout.positions_at + at] = fields.position;
  }

  struct Fields {
    std::int64_t id;
    std::int64_t label;
    std::int64_t position;
  };

  [[nodiscard]] TOKENMILL_ANYWHERE Fields fields_at(const loader::RowSpan& row,
                                                    std::uint32_t column,
                                                    std::uint32_t step) const {
    const std::uint64_t place = row.place + column;
    const std::uint64_t past = row.first_segment + row.segments;
    const std::uint64_t number = loader::last_where(row.first_segment, past, [&](std::uint64_t i) {
      return stored.segments[i].place <= place;
    });
    const loader::Segment segment = stored.segments[number];
    const std::uint64_t index = place - segment.place;
    Fields fields{id_at(segment, index, step), loader::kIgnoredLabel,
                  static_cast<std::int64_t>(lesser(index, column))};
    if (layout.labels_at == 0) return fields;

    // Nothing of its own document comes before a first token, to predict it from.
    const std::uint64_t end =
        number + 1 < past ? stored.segments[number + 1].place : row.place + row.length;
    if (layout.shift == 0 ? fields.position == 0 : place + 1 == end) return fields;
    if (segment.marks_at != loader::Segment::kNoMarks &&
        static_cast<Mark>(stored.marks[segment.marks_at + index + layout.shift]) != kTrained) {
      return fields;
    }
    fields.label = layout.shift == 0 ? fields.id : id_at(segment, index + 1, step);
    return fields;
  }

  [[nodiscard]] TOKENMILL_ANYWHERE std::int64_t id_at(const loader::Segment& segment,
                                                      std::uint64_t index,
                                                      std::uint32_t step) const {
    const Span<const std::byte> bytes =
        stored.tokens.part(segment.tokens_at + (index * segment.width), segment.width);
    std::uint64_t id = 0;
    if (segment.width == 2) {
      id = bytes.as<const std::uint16_t>()[0];
    } else if (segment.width == 4) {
      id = bytes.as<const std::uint32_t>()[0];
    } else {
      id = segment.width == 1 ? bytes.as<const std::uint8_t>()[0]
                              : bytes.as<const std::uint64_t>()[0];
    }
    const bool is_negative = (segment.is_signed & (id >> ((8 * segment.width) - 1))) != 0;
    if (is_negative || id >= layout.vocabulary) {
      store_across_bus(reports[step].has_unknown_id, std::uint32_t{1});
    }
    return static_cast<std::int64_t>(id);
  }
};

// Calls visit(begin, end) with the columns of each of a row's sequences.
template <typename Visit>
TOKENMILL_ANYWHERE void for_sequences(const StoredRows& stored, std::uint64_t number,
                                      std::uint32_t seq_len, const Visit& visit) {
  const loader::RowSpan row = stored.rows[number];
  const std::uint32_t inputs = lesser(row.length, seq_len);
  std::uint32_t begin = 0;
  for (std::uint32_t i = 1; begin < inputs; ++i) {
    const std::uint32_t end =
        i < row.segments
            ? static_cast<std::uint32_t>(stored.segments[row.first_segment + i].place - row.place)
            : inputs;
    visit(begin, end);
    begin = end;
  }
  if (inputs < seq_len) visit(inputs, seq_len);
}

// The next three make cu_seqlens. This has a thread for each row.
struct CountSequences {
  BatchLayout layout;
  StoredRows stored;
  Span<Sequences> of_rows;

  TOKENMILL_ANYWHERE void operator()(std::uint64_t row) const {
    Sequences found;
    for_sequences(stored, row, layout.seq_len,
                  [&](std::uint32_t begin, std::uint32_t end) { found.add({1, end - begin}); });
    of_rows[row] = found;
  }
};

// A thread for each step. A row's count becomes that of the step's earlier rows.
struct SumSequences {
  BatchLayout layout;
  Span<Sequences> of_rows;
  Span<StepReport> reports;

  TOKENMILL_ANYWHERE void operator()(std::uint64_t step) const {
    Sequences all;
    for (std::uint64_t row = step * layout.rows; row < (step + 1) * layout.rows; ++row) {
      const Sequences own = of_rows[row];
      of_rows[row].count = all.count;
      all.add(own);
    }
    reports[step].sequences = all;
  }
};

// A thread for each row.
struct ListSequences {
  BatchLayout layout;
  StoredRows stored;
  StepOutputs outputs;
  Span<const Sequences> of_rows;

  TOKENMILL_ANYWHERE void operator()(std::uint64_t row) const {
    const Span<std::int32_t> ends = layout.cu_seqlens(outputs.of_step[row / layout.rows]);
    const std::uint64_t row_start = row % layout.rows * layout.seq_len;
    if (row_start == 0) ends[0] = 0;
    std::uint32_t listed = of_rows[row].count;
    for_sequences(stored, row, layout.seq_len, [&](std::uint32_t, std::uint32_t end) {
      ends[++listed] = static_cast<std::int32_t>(row_start + end);
    });
  }
};

}  // namespace tokenmill::gpu
