#include "engine/shuffle/merge.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/quoting.h"
#include "engine/kept_work.h"
#include "engine/open_shards.h"
#include "engine/shuffle/spill.h"

namespace tokenmill {
namespace {

std::string record_name(std::uint64_t bucket, std::uint64_t part) {
  return "shuffled-" + shard_name(bucket, part);
}

}  // namespace

// There is nothing to do between reading and writing, so read() does both.
class ShuffleMerge::BucketRun final : public TaskRun {
 public:
  BucketRun(const ShuffleMerge& merge, std::uint64_t bucket, Meters& meters)
      : merge_(&merge), job_(merge.job_), bucket_(bucket), meters_(&meters) {}

  bool read(Parcel& parcel) override {
    bool more = false;
    meters_->shuffle.time([&] { more = (reader_ || resume()) && step(parcel.batch); });
    return more;
  }
  void commit(const Parcel& /*parcel*/) override {}

 private:
  // Returns whether anything is left to do.
  bool resume() {
    for (const CommitRecord& record : merge_->kept_records(bucket_)) {
      if (record.ends_task) return false;
      for (const ManifestShard& shard : record.shards) to_pass_over_ += shard.documents;
      ++part_;
    }
    reader_ = std::make_unique<BucketReader>(*job_, merge_->spills_, bucket_);
    return true;
  }

  bool step(Batch& batch) {
    inputs_.clear();
    const std::uint64_t stored = reader_->read(batch, inputs_);
    meters_->stored_bytes += stored;
    std::size_t row = std::min<std::uint64_t>(to_pass_over_, batch.rows.size());
    to_pass_over_ -= row;
    for (; row < batch.rows.size(); ++row) {
      const std::uint64_t bytes = job_->bytes_in_shard(batch, row);
      if (part_bytes_ > 0 && part_bytes_ + bytes > job_->options.shard_size) commit_part(false);
      if (!shards_) shards_.emplace(*job_, shard_name(bucket_, part_), *meters_);
      shards_->write(batch, row, row + 1, inputs_[row], 0);
      part_bytes_ += bytes;
    }
    if (stored == 0) commit_part(true);
    return stored > 0;
  }

  void commit_part(bool ends_task) {
    CommitRecord record;
    record.basis = merge_->basis_;
    record.ends_task = ends_task;
    if (shards_) record.shards = shards_->commit();
    commit_record(*job_, record_name(bucket_, part_++), record);
    shards_.reset();
    part_bytes_ = 0;
  }

  const ShuffleMerge* merge_;
  const Job* job_;
  std::uint64_t bucket_;
  Meters* meters_;
  std::unique_ptr<BucketReader> reader_;
  std::vector<std::uint64_t> inputs_;
  std::uint64_t to_pass_over_ = 0;  // Documents that are in kept shards.
  std::uint64_t part_ = 0;
  std::uint64_t part_bytes_ = 0;
  std::optional<OpenShards> shards_;
};

ShuffleMerge::ShuffleMerge(const Job& job, const std::vector<LedgerPart>& parts) : job_(&job) {
  Checksum basis;
  for (const LedgerPart& part : parts) {
    basis.add(part.name + part.record.basis);
    for (const ManifestShard& spill : part.record.shards) {
      const FileSummary& file = spill.files.at(0);
      basis.add(file.checksum);
      spills_.push_back({job.layout.file_of(spill, file), file.bytes, part.line_offset});
      documents_ += spill.documents;
    }
  }
  basis_ = basis.hex();
}

std::uint64_t ShuffleMerge::spilled_bytes() const {
  std::uint64_t bytes = 0;
  for (const Spill& spill : spills_) bytes += spill.bytes;
  return bytes;
}

std::vector<ManifestShard> ShuffleMerge::kept_shards(std::set<std::filesystem::path>& files) const {
  std::vector<ManifestShard> shards;
  const std::uint64_t buckets = shuffle_buckets(*job_);
  for (std::uint64_t bucket = 0; bucket < buckets; ++bucket) {
    std::uint64_t part = 0;
    for (const CommitRecord& record : kept_records(bucket)) {
      add_files_of(job_->layout, record_name(bucket, part++), record, files);
      shards.insert(shards.end(), record.shards.begin(), record.shards.end());
    }
  }
  return shards;
}

Work ShuffleMerge::work(std::uint64_t first, std::uint64_t count, Meters& meters,
                        std::function<void()> tick) const {
  const auto open = [this, first, &meters](std::size_t task) {
    return std::make_unique<BucketRun>(*this, first + task, meters);
  };
  return {.tasks = count,
          .open = open,
          .new_processor = [] { return [](Parcel&) {}; },
          .tick = std::move(tick)};
}

std::vector<ManifestShard> ShuffleMerge::shards() const {
  std::set<std::filesystem::path> files;
  std::vector<ManifestShard> shards = kept_shards(files);
  std::uint64_t documents = 0;
  for (const ManifestShard& shard : shards) documents += shard.documents;
  if (documents == documents_) return shards;
  throw damaged(job_->layout.unfinished(), "the shuffle gave " + std::to_string(documents) +
                                               " of " + std::to_string(documents_) + " documents");
}

std::vector<CommitRecord> ShuffleMerge::kept_records(std::uint64_t bucket) const {
  return whole_records(*job_, basis_, [bucket](std::uint64_t i) { return record_name(bucket, i); });
}

}  // namespace tokenmill
