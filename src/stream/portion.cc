#include "stream/portion.h"

#include <algorithm>

#include "base/bytes.h"
#include "tokenmill/training.h"

namespace tokenmill::stream {
namespace {

// Calls visit(number, row, reject) for each record in order. `row` counts only if `reject` is null.
template <typename Visit>
void for_each_record(const Batch& batch, const Visit& visit) {
  std::uint64_t number = 0;
  auto reject = batch.rejects.begin();
  for (std::size_t row = 0; row <= batch.rows.size(); ++row) {
    for (; reject != batch.rejects.end() && reject->rows_before <= row; ++reject) {
      visit(number++, row, &*reject);
    }
    if (row < batch.rows.size() && !batch.rows[row].rejected) visit(number++, row, nullptr);
  }
}

Reject without_record(Reject reject) {
  reject.record = {};
  reject.copy.reset();
  return reject;
}

void store_tokens(const Batch& batch, Tokens& out) {
  const std::span<const std::uint32_t> ids = batch.tokens.values;
  out.marks.append(batch.marks);
  if (out.width == sizeof(std::uint32_t)) {
    out.ids.append(bytes_of(ids.data(), ids.size()));
    return;
  }
  out.ids.resize(ids.size() * sizeof(std::uint16_t));
  std::ranges::copy(ids, reinterpret_cast<std::uint16_t*>(out.ids.data()));
}

// Settles how much of a document the rows get, as the Loader does.
void fit_to_rows(const Course& course, const Batch& batch, Record& record) {
  record.first_side = record.tokens.length;
  if (course.rows_a_sample == 2) {
    const std::span marks(batch.marks.data() + record.tokens.begin, record.tokens.length);
    record.first_side = std::ranges::find(marks, kStartsRejected) - marks.begin();
  }
  const std::optional<Packing> packing = course.options.batches.packing;
  const std::uint64_t longer =
      std::max(record.first_side, record.tokens.length - record.first_side);
  if (longer <= course.capacity() || packing == Packing::kConcat) return;
  if (course.job->chats) {
    record.row.dropped = kLongerThanRow;
  } else if (packing == Packing::kPad) {
    record.first_side = record.tokens.length = course.capacity();
    record.row.losses |= kTruncated;
  }
}

}  // namespace

std::uint64_t records_in(const Batch& batch) {
  return batch.rejects.size() + std::ranges::count(batch.rows, false, &Row::rejected);
}

std::vector<std::uint64_t> pass_over(const Share& share, std::uint64_t first,
                                     std::uint64_t wanted_from, Batch& batch) {
  std::vector<std::uint64_t> kept;
  for_each_record(batch, [&](std::uint64_t number, std::size_t row, const Reject* reject) {
    if (first + number >= wanted_from && share.has(first + number)) {
      kept.push_back(number);
    } else if (reject == nullptr) {
      batch.rows[row].dropped = "passed_over";
    }
  });
  return kept;
}

Unparsed unparsed_in(const Share& share, std::uint64_t first, const Batch& batch) {
  if (batch.rejects.empty()) return {};
  Unparsed unparsed{.all = batch.rejects.size(), .first = without_record(batch.rejects.front())};
  for_each_record(batch, [&](std::uint64_t number, std::size_t /*row*/, const Reject* reject) {
    if (reject != nullptr && share.has(first + number)) ++unparsed.own;
  });
  return unparsed;
}

void drop_other_split(const Course& course, Batch& batch) {
  for (Row& row : batch.rows) {
    if (row.dropped == nullptr && row.held_out != course.options.held_out)
      row.dropped = "other_split";
  }
}

void fill_portion(const Course& course, const Batch& batch,
                  const std::vector<std::uint64_t>& offsets, const std::vector<std::uint64_t>* kept,
                  Portion& portion) {
  portion.all_records = records_in(batch);
  portion.lines = batch.lines;
  portion.records.reserve(kept != nullptr ? kept->size() : portion.all_records);
  portion.tokens.width = course.job->token_bytes;
  store_tokens(batch, portion.tokens);
  for_each_record(batch, [&](std::uint64_t number, std::size_t row, const Reject* reject) {
    const std::size_t taken = portion.records.size();
    if (kept != nullptr && (taken == kept->size() || (*kept)[taken] != number)) return;
    Record& record = portion.records.emplace_back(Record{.number = number});
    if (reject != nullptr) {
      record.row.rejected = true;
      record.reject = portion.rejects.size();
      portion.rejects.push_back(without_record(*reject));
      return;
    }
    record.row = batch.rows[row];
    record.text_bytes = offsets.at(row + 1) - offsets[row];
    if (record.row.dropped != nullptr) return;
    record.tokens = {batch.tokens.offsets[row], batch.tokens.length(row)};
    fit_to_rows(course, batch, record);
  });
}

}  // namespace tokenmill::stream
