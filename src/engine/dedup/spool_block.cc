#include "engine/dedup/spool_block.h"

#include <xxhash.h>
#define ZSTD_STATIC_LINKING_ONLY  // For a parameter's name. No such function is called.
#include <zstd.h>

#include <algorithm>
#include <map>
#include <memory>
#include <new>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/names.h"
#include "base/quoting.h"
#include "base/text_start.h"
#include "engine/drop_log.h"
#include "formats/scan.h"
#include "formats/shards/json_text.h"
#include "simd/kernels.h"

namespace tokenmill {
namespace {

// The spool is read once, so time counts for more than size. This level finds only long matches,
// and Huffman coding does the rest: on prose, nearly the size of level -3 at three times its speed.
constexpr int kLevel = -200;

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

// Appends rows.
class RowPacker {
 public:
  RowPacker(const Job& job, const Batch& batch) : job_(&job), batch_(&batch) {}

  void put_row(std::size_t i, Buffer<char>& out) {
    const Row& row = batch_->rows[i];
    put(row.line, out);
    put((row.repaired ? kRepaired : 0) | (row.rejected ? kRejected : 0), out);
    put(row.dropped != nullptr ? row.dropped : "", out);
    put(value_of(batch_->ids, i), out);
    if (!job_->reading.domain_field.empty()) put(value_of(batch_->domains, i), out);
    if (job_->chats) put(value_of(batch_->chats, i), out);
    const std::string_view text = text_to_keep(i);
    if (job_->reading.wants_other_fields()) {
      // Where the record spells the text, only the place is kept.
      const std::string_view record = record_to_keep(i);
      const std::string_view spelled = spelling_of(text, record);
      put(record, out);
      put(spelled.size(), out);
      if (!spelled.empty()) {
        put(spelled.data() - record.data(), out);
        return;
      }
    }
    put(text, out);
  }

 private:
  // Of a dropped row, only what the logs may need.
  std::string_view text_to_keep(std::size_t row) {
    const std::string_view text = batch_->text_of(row);
    const char* const reason = batch_->rows[row].dropped;
    if (reason == nullptr || job_->options.keep_dropped) return text;
    if (++dropped_[reason] > kExamplesOfAReason) return {};
    // Masking can shorten a text by any amount, and misses an address that is cut. Otherwise, one
    // more character shows that the example is truncated.
    return job_->options.pii ? text : start_of(text, kExampleBytes + 4);
  }

  [[nodiscard]] std::string_view record_to_keep(std::size_t row) const {
    if (batch_->rows[row].dropped != nullptr) return {};
    const bool as_it_is = job_->reading.all_fields && !batch_->table;
    return as_it_is ? value_of(batch_->records, row) : job_->format.fields_of(*batch_, row);
  }

  std::string_view spelling_of(std::string_view text, std::string_view record) {
    if (record.size() < text.size() || record.empty() || job_->chats) return {};
    const std::string_view value = find_field(trimmed(record), job_->reading.text_field);
    decoded_.clear();
    const bool is_it =
        value.starts_with('"') && append_decoded(value, decoded_) && as_text(decoded_) == text;
    return is_it ? value : std::string_view();
  }

  const Job* job_;
  const Batch* batch_;
  std::map<const char*, unsigned> dropped_;
  Buffer<char> decoded_;
};

void take_record_and_text(Taker& taker, Batch& batch) {
  const std::string_view record = taker.text();
  batch.records.values.append(record);
  batch.records.end_row();
  if (const std::size_t spelled = taker.number(); spelled > 0) {
    append_decoded(record.substr(taker.number(), spelled), batch.text.values);
    batch.text.end_row();
  } else {
    taker.row_of(batch.text);
  }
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
  RowPacker packer(job, batch);
  for (std::size_t row = first_row; row < batch.rows.size(); ++row) packer.put_row(row, buffer);
  put(batch.rejects.size(), buffer);
  for (const Reject& reject : batch.rejects) put_reject(reject, first_row, buffer);

  const std::size_t plain = buffer.size();
  const std::size_t room = ZSTD_compressBound(plain);
  char* const packed = buffer.room_for(room);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, kLevel);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_literalCompressionMode, 1);
  const std::size_t bytes =
      checked(ZSTD_compress2(context.get(), packed, room, buffer.data(), plain));
  std::memmove(buffer.data(), packed, bytes);
  buffer.resize(bytes);
}

std::size_t unpacked_size(const Batch& batch) {
  const std::string_view packed = as_text(batch.raw).substr(sizeof(BlockHeader));
  return ZSTD_getFrameContentSize(packed.data(), packed.size());
}

void unpack_batch(const Job& job, Batch& batch) {
  thread_local const auto context = owned(ZSTD_createDCtx(), ZSTD_freeDCtx);
  const auto header = number_at<BlockHeader>(as_text(batch.raw), 0);
  const std::string_view packed = as_text(batch.raw).substr(sizeof header);
  Buffer<char>& plain = batch.scratch;
  plain.resize(unpacked_size(batch));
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
    if (job.chats) taker.row_of(batch.chats);
    job.reading.wants_other_fields() ? take_record_and_text(taker, batch)
                                     : taker.row_of(batch.text);
  }
  for (Column<char>* const column : {&batch.text, &batch.records}) {
    std::memset(column->values.room_for(simd::kPadding), 0, simd::kPadding);
  }
  batch.rejects.resize(taker.number());
  for (Reject& reject : batch.rejects) reject = take_reject(taker, header.lines_before);
}

}  // namespace tokenmill
