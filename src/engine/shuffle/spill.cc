#include "engine/shuffle/spill.h"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "base/bytes.h"
#include "engine/options.h"

namespace tokenmill {
namespace {

// Longer runs would save few reads, and fresh memory is slow to come by.
constexpr std::uint64_t kLongestRun = std::uint64_t{256} << 20;

class SpillWriter final : public PartWriter {
 public:
  SpillWriter(const Job& job, std::uint64_t task, std::uint64_t part, Meters& meters)
      : job_(&job),
        meters_(&meters),
        columns_(spill_columns(job)),
        run_bytes_(std::min(shuffle_memory(job), kLongestRun)),
        task_(task),
        part_(part),
        starts_(shuffle_buckets(job) + 1) {}

  void write(const Batch& batch, std::size_t begin, std::size_t end, std::uint64_t input,
             std::uint64_t lines_before) override {
    const std::uint64_t documents_before = listing_.documents;
    for (std::size_t row = begin; row < end; ++row) {
      if (batch.rows[row].dropped != nullptr) continue;
      const std::array place{task_, part_, listing_.documents++};
      SpillHeader header;
      header.key = XXH3_64bits_withSeed(&place, sizeof place, job_->options.shuffle.value_or(0));
      header.input = input;
      header.line = lines_before + batch.rows[row].line;
      order_.push_back({header.key, run_.size()});
      const std::string_view record = columns_.records ? job_->format.record_of(batch, row) : "";
      append_spilled(header, batch, row, record, columns_, run_);
      if (run_.size() + (2 * order_.size() * sizeof(Entry)) > run_bytes_ / 8 * 7) end_run();
    }
    const std::uint64_t tokens = job_->token_bytes == 0 ? 0 : batch.tokens.slice(begin, end).size();
    listing_.tokens += tokens;
    meters_->tokens += tokens;
    meters_->documents += listing_.documents - documents_before;
  }

  std::vector<ManifestShard> commit() override {
    if (listing_.documents == 0) return {};
    end_run();
    for (const auto& starts : starts_) file().append(bytes_of(starts.data(), starts.size()));
    const std::uint64_t runs = starts_.front().size();
    file().append(bytes_of(&runs));
    listing_.name = job_->layout.unfinished().filename() / shard_name(task_, part_);
    listing_.files = {file().commit()};
    job_->storage().sync_folder(job_->layout.unfinished());
    return {listing_};
  }

 private:
  // Equal keys stay in input order, so where the runs end makes no difference.
  struct Entry {
    std::uint64_t key;
    std::uint64_t offset;

    auto operator<=>(const Entry&) const = default;
  };

  StagedFile& file() {
    if (!file_) file_.emplace(job_->staging, job_->layout.spill_of(shard_name(task_, part_)));
    return *file_;
  }

  void end_run() {
    if (order_.empty()) return;
    std::ranges::sort(order_);
    const std::string_view run = as_text(run_);
    const std::uint64_t buckets = starts_.size() - 1;
    std::uint64_t started = 0;
    for (const auto& [key, offset] : order_) {
      const std::uint64_t bucket = ((key >> 32) * buckets) >> 32;
      while (started <= bucket) starts_[started++].push_back(file().size());
      file().append(run.substr(offset, number_at<SpillHeader>(run, offset).bytes()));
    }
    while (started <= buckets) starts_[started++].push_back(file().size());
    order_.clear();
    run_.clear();
  }

  const Job* job_;
  Meters* meters_;
  SpillColumns columns_;
  std::uint64_t run_bytes_;
  std::uint64_t task_;
  std::uint64_t part_;
  ManifestShard listing_;
  std::optional<StagedFile> file_;
  std::vector<std::vector<std::uint64_t>> starts_;  // By bucket, and then by run.
  Buffer<char> run_;
  std::vector<Entry> order_;
};

}  // namespace

std::uint64_t shuffle_buckets(const Job& job) {
  const PrepareOptions& options = job.options;
  if (options.max_rows) return 1;
  std::uint64_t buckets =
      std::max<std::uint64_t>(job.plan.tasks.size(), job.plan.bytes() / options.shard_size);
  if (options.max_tokens) {
    buckets = std::min(buckets, (*options.max_tokens / options.shard_size * job.token_bytes) + 1);
  }
  shard_name(buckets - 1, 0);  // Fails if there are too many.
  return buckets;
}

SpillColumns spill_columns(const Job& job) {
  return {.token_bytes = job.token_bytes,
          .marks = job.token_bytes != 0 && training_named(job.options.task) != Training::kPretrain,
          .domains = !job.reading.domain_field.empty(),
          .records = job.reading.all_fields || !job.reading.other_fields.empty()};
}

std::uint64_t shuffle_memory(const Job& job) { return job.options.memory / 2 / job.workers; }

std::unique_ptr<PartWriter> spill_writer(const Job& job, std::uint64_t task, std::uint64_t part,
                                         Meters& meters) {
  return std::make_unique<SpillWriter>(job, task, part, meters);
}

}  // namespace tokenmill
