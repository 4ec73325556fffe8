#include "engine/dedup/spool_block.h"

#include <xxhash.h>
#include <zstd.h>

#include <algorithm>
#include <memory>
#include <new>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/names.h"
#include "base/quoting.h"
#include "base/utf8.h"
#include "simd/kernels.h"

namespace tokenmill {
namespace {

// The spool is read once, so time counts for more than size.
constexpr int kLevel = -3;

// Enough of a dropped text for the examples, and to tell that it goes on.
constexpr std::size_t kExampleBytes = 1000;

enum Flags : std::uint8_t { kRepaired = 1, kRejected = 2, kTruncated = 4 };

void put(std::uint64_t number, Buffer<char>& out) {
  for (; number >= 0x80; number >>= 7) out.push_back(static_cast<char>(number | 0x80));
  out.push_back(static_cast<char>(number));
}

void put(std::string_view text, Buffer<char>& out) {
  put(text.size(), out);
  out.append(text);
}

class Taker {
 public:
  explicit Taker(const char* at) : at_(at) {}

  std::uint64_t number() {
    std::uint64_t number = 0;
    for (unsigned shift = 0;; shift += 7) {
      const auto byte = static_cast<std::uint8_t>(*at_++);
      number |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return number;
    }
  }
  std::string_view text() {
    const std::size_t size = number();
    return {std::exchange(at_, at_ + size), size};
  }
  void row_of(Column<char>& column) {
    column.values.append(text());
    column.end_row();
  }

 private:
  const char* at_;
};

std::string_view value_of(const Column<char>& column, std::size_t row) {
  return as_text(column.slice(row, row + 1));
}

std::string_view text_to_keep(const Job& job, const Batch& batch, std::size_t row) {
  const std::string_view text = batch.text_of(row);
  if (batch.rows[row].dropped == nullptr || job.options.keep_dropped) return text;
  std::size_t bytes = kExampleBytes;
  while (bytes < text.size() && utf8::is_continuation(text[bytes])) ++bytes;
  return text.substr(0, bytes);
}

std::string_view record_to_keep(const Job& job, const Batch& batch, std::size_t row) {
  if (batch.rows[row].dropped != nullptr) return {};
  const bool as_it_is = job.reading.all_fields && !batch.table;
  return as_it_is ? value_of(batch.records, row) : job.format.fields_of(batch, row);
}

// A row's text and its record are next to each other, so the second copy costs little.
void put_row(const Job& job, const Batch& batch, std::size_t i, Buffer<char>& out) {
  const Row& row = batch.rows[i];
  put(row.line, out);
  put((row.repaired ? kRepaired : 0) | (row.rejected ? kRejected : 0), out);
  put(row.dropped != nullptr ? row.dropped : "", out);
  put(value_of(batch.ids, i), out);
  if (!job.reading.domain_field.empty()) put(value_of(batch.domains, i), out);
  put(text_to_keep(job, batch, i), out);
  if (job.reading.wants_other_fields()) put(record_to_keep(job, batch, i), out);
}

void put_reject(const Reject& reject, std::size_t first_row, Buffer<char>& out) {
  put(reject.line, out);
  put(reject.rows_before - std::min(reject.rows_before, first_row), out);
  put(reject.truncated ? kTruncated : 0, out);
  put(reject.reason, out);
  put(reject.record, out);
  put(reject.fields.size(), out);
  for (const std::string& field : reject.fields) put(field, out);
}

Reject take_reject(Taker& taker, std::uint64_t lines_before) {
  Reject reject;
  reject.line = lines_before + taker.number();
  reject.rows_before = taker.number();
  reject.truncated = taker.number() == kTruncated;
  reject.reason = taker.text();
  reject.copy = std::make_shared<const std::string>(taker.text());
  reject.record = *reject.copy;
  reject.fields.resize(taker.number());
  for (std::string& field : reject.fields) field = taker.text();
  return reject;
}

// A batch has few reasons, and interning takes a lock.
const char* reason_named(std::string_view name, std::vector<const char*>& known) {
  const auto found = std::ranges::find(known, name);
  return found != known.end() ? *found : known.emplace_back(interned(name));
}

// With sound data and enough room, only memory can run out.
std::size_t checked(std::size_t result) {
  if (ZSTD_isError(result) != 0) throw std::bad_alloc();
  return result;
}

template <typename Context>
auto owned(Context* context, std::size_t (*free)(Context*)) {
  if (context == nullptr) throw std::bad_alloc();
  return std::unique_ptr<Context, decltype(free)>(context, free);
}

}  // namespace

std::uint64_t BlockHeader::checksum_of(std::string_view packed, std::uint64_t offset) const {
  const std::string_view rest = bytes_of(this).substr(sizeof checksum);
  return XXH3_64bits_withSeed(packed.data(), packed.size(),
                              XXH3_64bits_withSeed(rest.data(), rest.size(), offset));
}

void pack_batch(const Job& job, std::size_t first_row, Batch& batch) {
  thread_local const auto context = owned(ZSTD_createCCtx(), ZSTD_freeCCtx);
  // The rejects point into Batch::raw, and its size is the batch's weight, so that stays as it is.
  Buffer<char>& buffer = batch.scratch;
  buffer.clear();
  for (std::size_t row = first_row; row < batch.rows.size(); ++row) {
    put_row(job, batch, row, buffer);
  }
  put(batch.rejects.size(), buffer);
  for (const Reject& reject : batch.rejects) put_reject(reject, first_row, buffer);

  const std::size_t plain = buffer.size();
  const std::size_t room = ZSTD_compressBound(plain);
  char* const packed = buffer.room_for(room);
  const std::size_t bytes =
      checked(ZSTD_compressCCtx(context.get(), packed, room, buffer.data(), plain, kLevel));
  std::memmove(buffer.data(), packed, bytes);
  buffer.resize(bytes);
}

void unpack_batch(const Job& job, Batch& batch) {
  thread_local const auto context = owned(ZSTD_createDCtx(), ZSTD_freeDCtx);
  const auto header = number_at<BlockHeader>(as_text(batch.raw), 0);
  const std::string_view packed = as_text(batch.raw).substr(sizeof header);
  Buffer<char>& plain = batch.scratch;
  plain.resize(ZSTD_getFrameContentSize(packed.data(), packed.size()));
  checked(
      ZSTD_decompressDCtx(context.get(), plain.data(), plain.size(), packed.data(), packed.size()));

  Taker taker(plain.data());
  std::vector<const char*> reasons;
  for (Row& row : batch.rows) {
    row.line = header.lines_before + taker.number();
    const std::uint64_t flags = taker.number();
    row.repaired = (flags & kRepaired) != 0;
    row.rejected = (flags & kRejected) != 0;
    if (const std::string_view reason = taker.text(); !reason.empty()) {
      row.dropped = reason_named(reason, reasons);
    }
    taker.row_of(batch.ids);
    if (!job.reading.domain_field.empty()) taker.row_of(batch.domains);
    taker.row_of(batch.text);
    if (job.reading.wants_other_fields()) taker.row_of(batch.records);
  }
  for (Column<char>* const column : {&batch.text, &batch.records}) {
    std::memset(column->values.room_for(simd::kPadding), 0, simd::kPadding);
  }
  batch.rejects.resize(taker.number());
  for (Reject& reject : batch.rejects) reject = take_reject(taker, header.lines_before);
}

}  // namespace tokenmill
