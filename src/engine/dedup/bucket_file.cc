#include "engine/dedup/bucket_file.h"

#include <xxhash.h>

#include <algorithm>

#include "engine/kept_work.h"

namespace tokenmill {
namespace {

using Milestone = Record<2>;

// Every mark adds this to the sum, so that neither zeros nor another file's marks pass.
std::uint64_t salt_of(const std::filesystem::path& path) {
  const std::string name = path.filename();
  return XXH3_64bits(name.data(), name.size()) | 1;
}

std::uint64_t sum_of_hashes(std::string_view records, std::size_t words) {
  std::uint64_t sum = 0;
  for (std::size_t at = 0; at < records.size();) {
    std::uint64_t hash = words;
    for (std::size_t word = 0; word < words; ++word, at += sizeof hash) {
      hash = (hash ^ number_at<std::uint64_t>(records, at)) * 0x9E3779B97F4A7C15;
      hash ^= hash >> 29;
    }
    sum += hash;
  }
  return sum;
}

}  // namespace

WorkFile WorkFile::in(const Job& job, const CommitRecord& record, std::string_view extension) {
  for (const ManifestShard& listing : record.shards) {
    if (const FileSummary* const file = listing.file(extension)) {
      return {job.layout.file_of(listing, *file), file->bytes, listing.documents};
    }
  }
  return {};
}

void commit_work_file(const Job& job, StagedFile& file, std::uint64_t items,
                      std::vector<ManifestShard>& listings) {
  ManifestShard& listing = listings.emplace_back();
  listing.files = {file.commit()};
  listing.name =
      job.layout.unfinished().filename() / std::filesystem::path(listing.files[0].name).stem();
  listing.documents = items;
  job.storage().sync_folder(job.layout.unfinished());
}

BucketWriter::BucketWriter(const Job& job, const std::string& file_name, std::size_t words,
                           std::uint64_t buckets)
    : job_(&job),
      path_(job.layout.unfinished() / file_name),
      words_(words),
      buckets_(buckets),
      salt_(salt_of(path_)) {}

void BucketWriter::add(std::uint64_t bucket, std::span<const std::uint64_t> records) {
  if (records.empty()) return;
  if (bucket + 1 < next_bucket_) {
    mark_up_to(buckets_);
    next_bucket_ = 0;
  }
  mark_up_to(bucket);
  const std::string_view bytes = bytes_of(records.data(), records.size());
  (file_ ? *file_ : file_.emplace(job_->staging, path_)).append(bytes);
  now_[0] += records.size() / words_;
  now_[1] += sum_of_hashes(bytes, words_);
}

void BucketWriter::commit(std::vector<ManifestShard>& listings) {
  if (!file_) return;
  StagedFile& file = *file_;
  mark_up_to(buckets_);
  for (std::uint64_t bucket = 0; bucket <= buckets_; ++bucket) {
    for (std::size_t at = bucket; at < marks_.size(); at += buckets_ + 1) {
      file.append(bytes_of(&marks_[at]));
    }
  }
  commit_work_file(*job_, file, now_[0], listings);
}

void BucketWriter::mark_up_to(std::uint64_t bucket) {
  for (; next_bucket_ <= bucket; ++next_bucket_) {
    now_[1] += salt_;
    marks_.push_back(now_);
  }
}

void read_buckets(const Job& job, const WorkFile& file, std::size_t words, Buckets buckets,
                  const std::function<void(std::string_view)>& take) {
  constexpr std::uint64_t kRecordsInRead = 1 << 16;
  if (file.items == 0) return;
  const auto read_exactly = [&](std::uint64_t offset, std::uint64_t bytes) {
    job.pulse();
    std::string stored = job.storage().read(file.path, offset, bytes);
    if (stored.size() != bytes) disown_damaged(job, file.path);
    return stored;
  };
  const std::uint64_t width = words * sizeof(std::uint64_t);
  const std::uint64_t table = file.items * width;
  const std::uint64_t row = (file.bytes - table) / (buckets.all + 1);
  const std::uint64_t count = buckets.end - buckets.begin;
  // A request to an object store costs more than many bytes.
  const bool at_once = count * row <= kRecordsInRead;
  std::string rows = read_exactly(table + (buckets.begin * row), at_once ? (count + 1) * row : row);
  if (!at_once) rows += read_exactly(table + (buckets.end * row), row);

  for (std::uint64_t run = 0; run < row; run += sizeof(Milestone)) {
    auto [next, sum] = number_at<Milestone>(rows, run);
    const auto [end, expected] = number_at<Milestone>(rows, rows.size() - row + run);
    if (next > end || end > file.items) disown_damaged(job, file.path);
    for (; next < end; next += kRecordsInRead) {
      const std::string records =
          read_exactly(next * width, std::min(end - next, kRecordsInRead) * width);
      sum += sum_of_hashes(records, words);
      take(records);
    }
    if (sum + (count * salt_of(file.path)) != expected) disown_damaged(job, file.path);
  }
}

}  // namespace tokenmill
