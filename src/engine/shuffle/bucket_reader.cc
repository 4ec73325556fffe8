#include "engine/shuffle/bucket_reader.h"

#include <algorithm>

#include "base/bytes.h"
#include "engine/kept_work.h"
#include "engine/shuffle/spill.h"

namespace tokenmill {

BucketReader::BucketReader(const Job& job, std::span<const Spill> spills, std::uint64_t bucket)
    : job_(&job), columns_(spill_columns(job)) {
  for (const Spill& spill : spills) add_slices(spill, bucket);
  read_bytes_ =
      std::clamp<std::uint64_t>(shuffle_memory(job) / (slices_.size() + 1) / 2, 1 << 10, 1 << 20);
  for (std::size_t i = 0; i < slices_.size(); ++i) queue(i);
}

std::uint64_t BucketReader::read(Batch& batch, std::vector<std::uint64_t>& inputs) {
  std::uint64_t bytes = 0;
  while (!heads_.empty() && bytes < job_->reading.batch_bytes) {
    const std::size_t first = heads_.top().second;
    heads_.pop();
    Slice& slice = slices_[first];
    const auto header = number_at<SpillHeader>(slice.held, slice.taken);
    if (!restore_spilled(peek(slice, header.bytes()), columns_, slice.spill->line_offset, batch)) {
      fail(*slice.spill);
    }
    inputs.push_back(header.input);
    bytes += header.bytes();
    slice.taken += header.bytes();
    queue(first);
  }
  return bytes;
}

void BucketReader::add_slices(const Spill& spill, std::uint64_t bucket) {
  constexpr std::uint64_t kNumber = sizeof(std::uint64_t);
  const auto read_exactly = [&](std::uint64_t offset, std::uint64_t bytes) {
    std::string stored = job_->storage().read(spill.path, offset, bytes);
    if (stored.size() != bytes) fail(spill);
    return stored;
  };
  const std::uint64_t table_end = spill.bytes - kNumber;
  const auto runs = number_at<std::uint64_t>(read_exactly(table_end, kNumber), 0);
  const std::uint64_t rows_left = shuffle_buckets(*job_) + 1 - bucket;
  if (runs > table_end / kNumber / rows_left) fail(spill);
  const std::uint64_t row = runs * kNumber;
  const std::string rows = read_exactly(table_end - (rows_left * row), 2 * row);
  for (std::uint64_t at = 0; at < row; at += kNumber) {
    const auto begin = number_at<std::uint64_t>(rows, at);
    const auto end = number_at<std::uint64_t>(rows, row + at);
    if (begin > end || end > table_end) fail(spill);
    if (begin < end) slices_.push_back({.spill = &spill, .next = begin, .end = end});
  }
}

std::string_view BucketReader::peek(Slice& slice, std::uint64_t bytes) const {
  if (const std::size_t held = slice.held.size() - slice.taken; held < bytes) {
    const std::uint64_t left = slice.end - slice.next;
    if (bytes - held > left) fail(*slice.spill);
    const std::uint64_t more = std::min(std::max(bytes - held, read_bytes_), left);
    const std::string read = job_->storage().read(slice.spill->path, slice.next, more);
    if (read.size() != more) fail(*slice.spill);
    // A new string, so that one huge document doesn't keep its memory.
    std::string joined = slice.held.substr(slice.taken) + read;
    slice.held.swap(joined);
    slice.taken = 0;
    slice.next += more;
  }
  return std::string_view(slice.held).substr(slice.taken, bytes);
}

void BucketReader::queue(std::size_t slice) {
  Slice& rest = slices_[slice];
  if (rest.next == rest.end && rest.taken == rest.held.size()) {
    std::string().swap(rest.held);
    return;
  }
  heads_.emplace(number_at<SpillHeader>(peek(rest, sizeof(SpillHeader)), 0).key, slice);
}

void BucketReader::fail(const Spill& spill) const { disown_damaged(*job_, spill.path); }

}  // namespace tokenmill
