#include "engine/dedup/signed_part.h"

#include <algorithm>
#include <utility>

#include "base/quoting.h"
#include "engine/dedup/spool_block.h"
#include "stages/dedup/signer.h"

namespace tokenmill {
namespace {

// Longer runs would save few reads, and fresh memory is slow to come by.
constexpr std::uint64_t kLongestRun = std::uint64_t{32} << 20;
// In shorter ones, the marks would outweigh the keys.
constexpr std::uint64_t kShortestRun = std::uint64_t{64} << 10;
// Each run's marks, 16 KB, are held until the part ends.
constexpr std::uint64_t kMostRuns = 128;

// For one kind of key. A worker can have a few tasks open.
std::uint64_t key_memory(const Job& job) {
  const DedupPlan& plan = job.dedup;
  const int kinds = (plan.exact ? 1 : 0) + (plan.minhash ? 1 : 0) + (plan.paragraphs ? 1 : 0);
  return job.options.memory / 4 / job.workers / std::max(kinds, 1);
}

}  // namespace

SignedPartWriter::Keys::Keys(const Job& job, const std::string& part, KeyFile kind,
                             std::uint64_t memory)
    : writer_(job, part + std::string(kind.extension), kind.words, kKeyBuckets),
      words_(kind.words),
      most_held_(std::clamp(memory / 2, kShortestRun, kLongestRun) / sizeof(std::uint64_t)) {}

void SignedPartWriter::Keys::add(std::span<const std::uint64_t> hashes, Place place) {
  for (std::size_t at = 0; at < hashes.size();) {
    if (held_.size() == 0) held_ = HugeArray<std::uint64_t>(most_held_);
    if (count_ + words_ > most_held_) end_run();
    for (std::size_t word = 1; word < words_; ++word) held_[count_++] = hashes[at++];
    held_[count_++] = place.packed();
  }
}

void SignedPartWriter::Keys::commit(std::vector<ManifestShard>& listings) {
  end_run();
  writer_.commit(listings);
}

void SignedPartWriter::Keys::end_run() {
  std::vector<std::size_t> ends(kKeyBuckets);
  for (std::size_t at = 0; at < count_; at += words_) ends[key_bucket(held_[at])] += words_;
  std::size_t begin = 0;
  for (std::size_t& count : ends) begin += std::exchange(count, begin);
  if (ordered_.size() < count_) ordered_ = HugeArray<std::uint64_t>(count_);
  for (std::size_t at = 0; at < count_;) {
    std::size_t& end = ends[key_bucket(held_[at])];
    for (std::size_t word = 0; word < words_; ++word) ordered_[end++] = held_[at++];
  }
  begin = 0;
  for (std::size_t bucket = 0; bucket < kKeyBuckets; begin = ends[bucket++]) {
    writer_.add(bucket, {ordered_.data() + begin, ends[bucket] - begin});
  }
  count_ = 0;
  ++runs_;
}

SignedPartWriter::SignedPartWriter(const Job& job, const std::string& name, Meters& meters)
    : job_(&job),
      meters_(&meters),
      spool_path_(job.layout.spill_of(name)),
      exact_(job, name, kExactKeys, key_memory(job)),
      bands_(job, name, kBandKeys, key_memory(job)),
      paragraphs_(job, name, kParagraphKeys, key_memory(job)) {}

void SignedPartWriter::write(const Parcel& parcel, std::size_t end_row, std::uint64_t range_line,
                             std::uint64_t lines_before) {
  const Batch& batch = parcel.batch;
  const std::string_view packed = as_text(batch.scratch);
  BlockHeader header{.packed_bytes = packed.size(),
                     .range = parcel.range,
                     .lines_before = lines_before,
                     .rows = batch.rows.size() - parcel.first_row};
  if (rows_ + header.rows > Place::kRows ||
      range_line + lines_before + batch.lines >= Place::kLines) {
    throw file_error(parcel.input->path, "it has too many records for --dedup; split it");
  }
  StagedFile& spool = spool_ ? *spool_ : spool_.emplace(job_->staging, spool_path_);
  header.checksum = header.checksum_of(packed, spool.size());
  spool.append(bytes_of(&header));
  spool.append(packed);

  std::uint64_t documents = 0;
  for (std::size_t row = parcel.first_row; row < end_row; ++row) {
    if (batch.rows[row].dropped != nullptr) continue;
    const Place place{.row = rows_ + row - parcel.first_row,
                      .line = range_line + lines_before + batch.rows[row].line};
    // Only a table's own row can settle the columns. The spool has it as JSON.
    if (batch.table && documents == 0) job_->format.record_of(batch, row);
    const RowHashes hashes = RowHashes::of(batch, row);
    exact_.add(hashes.exact, place);
    bands_.add(hashes.bands, place);
    paragraphs_.add(hashes.paragraphs, place);
    text_bytes_ += batch.text.length(row);
    ++documents;
  }
  meters_->documents += documents;
  rows_ += header.rows;
  ++blocks_;
}

// Half of the row numbers are left for the batch that fills it.
bool SignedPartWriter::is_full() const {
  return text_bytes_ >= job_->options.shard_size || rows_ >= Place::kRows / 2 ||
         exact_.runs() + bands_.runs() + paragraphs_.runs() >= kMostRuns;
}

std::vector<ManifestShard> SignedPartWriter::commit() {
  std::vector<ManifestShard> listings;
  if (spool_) commit_work_file(*job_, *spool_, blocks_, listings);
  for (Keys* const keys : {&exact_, &bands_, &paragraphs_}) keys->commit(listings);
  return listings;
}

}  // namespace tokenmill
