#include "engine/shuffle/spill_record.h"

#include <xxhash.h>

#include <cstring>
#include <type_traits>

#include "base/bytes.h"
#include "formats/shards/marks.h"

namespace tokenmill {
namespace {

static_assert(std::has_unique_object_representations_v<SpillHeader>, "padding would be summed");

std::uint64_t checksum_of(std::string_view stored) {
  stored.remove_prefix(sizeof(SpillHeader::checksum));
  return XXH3_64bits(stored.data(), stored.size());
}

std::uint32_t append(std::string_view value, Buffer<char>& out) {
  out.append(value);
  return static_cast<std::uint32_t>(value.size());
}

std::uint32_t append_tokens(std::span<const std::uint32_t> ids, unsigned width, Buffer<char>& out) {
  if (width == 4) return append(bytes_of(ids.data(), ids.size()), out);
  char* const narrow = out.room_for(2 * ids.size());
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const auto id = static_cast<std::uint16_t>(ids[i]);
    std::memcpy(narrow + (2 * i), &id, 2);
  }
  out.set_end(narrow + (2 * ids.size()));
  return static_cast<std::uint32_t>(2 * ids.size());
}

template <typename Stored>
void restore_tokens(std::string_view stored, Column<std::uint32_t>& tokens) {
  const std::size_t count = stored.size() / sizeof(Stored);
  std::uint32_t* const ids = tokens.values.room_for(count);
  for (std::size_t i = 0; i < count; ++i) ids[i] = number_at<Stored>(stored, i * sizeof(Stored));
  tokens.values.set_end(ids + count);
  tokens.end_row();
}

void restore(std::string_view value, Column<char>& column) {
  column.values.append(value);
  column.end_row();
}

}  // namespace

void append_spilled(SpillHeader header, const Batch& batch, std::size_t row,
                    std::string_view record, const SpillColumns& columns, Buffer<char>& out) {
  const auto value_of = [row](const Column<char>& column) {
    return as_text(column.slice(row, row + 1));
  };
  const std::size_t start = out.size();
  out.append(bytes_of(&header));
  SpillSizes& sizes = header.sizes;
  if (columns.token_bytes != 0) {
    sizes.tokens = append_tokens(batch.tokens.slice(row, row + 1), columns.token_bytes, out);
  }
  if (columns.marks) {
    const Marks marks = marks_of(batch, row, row + 1);
    sizes.marks = append(bytes_of(marks.data(), marks.size()), out);
  }
  if (columns.token_bytes == 0 || columns.records) sizes.text = append(value_of(batch.text), out);
  sizes.id = append(value_of(batch.ids), out);
  if (columns.domains) sizes.domain = append(value_of(batch.domains), out);
  sizes.record = append(record, out);
  header.held_out = batch.rows[row].held_out ? 1 : 0;

  char* const stored = out.data() + start;
  std::memcpy(stored, &header, sizeof header);
  const std::uint64_t checksum = checksum_of({stored, out.size() - start});
  std::memcpy(stored, &checksum, sizeof checksum);
}

bool restore_spilled(std::string_view stored, const SpillColumns& columns,
                     std::uint64_t line_offset, Batch& batch) {
  const auto header = number_at<SpillHeader>(stored, 0);
  if (header.checksum != checksum_of(stored)) return false;
  stored.remove_prefix(sizeof header);
  const auto take = [&stored](std::size_t size) {
    const std::string_view value = stored.substr(0, size);
    stored.remove_prefix(size);
    return value;
  };
  const std::string_view tokens = take(header.sizes.tokens);
  if (columns.token_bytes == 2) restore_tokens<std::uint16_t>(tokens, batch.tokens);
  if (columns.token_bytes == 4) restore_tokens<std::uint32_t>(tokens, batch.tokens);
  batch.marks.append(as_marks(take(header.sizes.marks)));
  restore(take(header.sizes.text), batch.text);
  restore(take(header.sizes.id), batch.ids);
  if (columns.domains) restore(take(header.sizes.domain), batch.domains);
  if (columns.records) restore(take(header.sizes.record), batch.records);
  batch.rows.push_back({.line = line_offset + header.line, .held_out = header.held_out != 0});
  return true;
}

}  // namespace tokenmill
