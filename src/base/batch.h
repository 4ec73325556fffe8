#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/buffer.h"

namespace tokenmill {

// Values end to end, as Arrow keeps them: value i runs from offsets[i] to offsets[i + 1].
template <typename T>
struct Column {
  Buffer<T> values;
  std::vector<std::uint64_t> offsets{0};

  // The values of rows `begin` up to `end`.
  [[nodiscard]] std::span<const T> slice(std::size_t begin, std::size_t end) const {
    return {values.data() + offsets[begin], values.data() + offsets[end]};
  }
  [[nodiscard]] std::size_t length(std::size_t row) const {
    return offsets[row + 1] - offsets[row];
  }
  void end_row() { offsets.push_back(values.size()); }
  void clear() {
    values.clear();
    offsets.assign(1, 0);
  }
};

inline std::string_view as_text(std::span<const char> bytes) {
  return {bytes.data(), bytes.size()};
}

// What a conversation can lose and still be kept. Bit i of Row::losses stands for name i.
enum Loss : std::uint8_t {
  kTruncated = 1,
  kReasoningLost = 2,
  kSystemLost = 4,
  kToolsLost = 8,
  kTextLost = 16
};
constexpr std::array<std::string_view, 5> kLossNames{
    "truncated", "reasoning_removed", "system_removed", "tools_removed", "text_removed"};

// A record that gave a text.
struct Row {
  std::uint64_t line = 0;         // In the batch, from 0.
  const char* dropped = nullptr;  // The reason: a literal or interned(). Null while it is kept.
  bool repaired = false;
  bool rejected = false;  // Dropped, and counted as the Reject that stands for it.
  bool held_out = false;  // It goes to the val split.
  std::uint8_t losses = 0;
};

// A record that gave none.
struct Reject {
  std::uint64_t line = 0;       // In the batch, from 0.
  std::size_t rows_before = 0;  // Many records can start on one line, so that can't order them.
  std::string reason;
  std::string_view record;  // Points into the batch, or into `copy`.
  std::shared_ptr<const std::string> copy;
  bool truncated = false;  // `record` is only its start.
  // Set when the record is sound but has no such text: the fields that it does have, the one with
  // the longest string first.
  std::vector<std::string> fields;
};

// The document that a duplicate matched.
struct Original {
  std::uint64_t input = 0;
  std::uint64_t line = 0;  // In the whole input, from 1. 0 if the row is no duplicate.
};

struct ArrowRows;

// Consecutive records of one input, on their way from bytes to tokens. Reused, so that a steady
// run allocates nothing.
struct Batch {
  // Filled by a Source: whole records as stored.
  Buffer<char> raw;
  bool overlong = false;  // `raw` is only the start of one record, which is over the size limit.

  // Filled by a Parser. A "line" is a step in the format's own numbering, record or not.
  std::uint64_t lines = 0;
  std::vector<Row> rows;
  std::vector<Reject> rejects;
  Column<char> text;     // Valid UTF-8.
  Column<char> ids;      // Empty for a row that has none.
  Column<char> domains;  // Likewise, but with no rows at all unless ReadOptions names the field.

  // Only if ReadOptions asks for other fields, and then one of the two. `records` has each row as
  // one JSON object, in valid UTF-8; `table` has a row for each line.
  Column<char> records;
  std::shared_ptr<const ArrowRows> table;

  // Only for fine-tuning: how each row's text divides into messages. See chat/conversation.h.
  Column<char> chats;

  // Only under --dedup: a row's hashes while it is signed, and what it matched once that is known.
  Column<std::uint64_t> keys;
  std::vector<Original> originals;

  // Filled by the last stage. Empty for a dropped row; no rows at all without a tokenizer.
  Column<std::uint32_t> tokens;
  Buffer<std::uint8_t> marks;  // Only for fine-tuning: a Mark for each of tokens.values.

  Buffer<char> scratch;  // For whichever step has the batch.

  // For a stage that can't handle a row. Its text, as it is now, stands for the record.
  void reject_row(std::size_t row, std::string reason) {
    rows[row].dropped = "rejected";
    rows[row].rejected = true;
    Reject& reject =
        *rejects.emplace(std::ranges::upper_bound(rejects, row, {}, &Reject::rows_before));
    reject.line = rows[row].line;
    reject.rows_before = row;
    reject.reason = std::move(reason);
    reject.copy = std::make_shared<const std::string>(text_of(row));
    reject.record = *reject.copy;
  }

  [[nodiscard]] std::string_view text_of(std::size_t row) const {
    return as_text(text.slice(row, row + 1));
  }

  void clear() {
    // One huge document must not keep its memory for the rest of the run.
    constexpr std::size_t kMostKept = std::size_t{16} << 20;
    if (std::max(raw.capacity(), text.values.capacity()) > kMostKept) *this = Batch();
    raw.clear();
    overlong = false;
    lines = 0;
    rows.clear();
    rejects.clear();
    text.clear();
    ids.clear();
    domains.clear();
    records.clear();
    table.reset();
    chats.clear();
    keys.clear();
    originals.clear();
    tokens.clear();
    marks.clear();
  }
};

}  // namespace tokenmill
