#include "engine/dedup/spool_reader.h"

#include <algorithm>
#include <optional>
#include <string>

#include "engine/dedup/key_files.h"
#include "engine/dedup/resolver.h"
#include "engine/dedup/sorter.h"
#include "engine/dedup/spool_block.h"
#include "engine/kept_work.h"

namespace tokenmill {
namespace {

// A worker can have a few tasks open, and a shuffle takes half of the memory.
std::uint64_t task_memory(const Job& job) { return job.options.memory / 8 / job.workers; }

// The blocks of one part, in order.
class Blocks {
 public:
  Blocks(const Job& job, const WorkFile& spool)
      : job_(&job),
        spool_(&spool),
        read_bytes_(std::clamp<std::uint64_t>(task_memory(job) / 4, 64 << 10, 4 << 20)) {}

  // With its header. Empty at the end. Valid until the next call.
  std::string_view next() {
    if (offset_ == spool_->bytes) return {};
    const auto header = number_at<BlockHeader>(peek(sizeof(BlockHeader)), 0);
    const std::string_view block =
        peek(sizeof header + std::min(header.packed_bytes, spool_->bytes));
    if (header.checksum != header.checksum_of(block.substr(sizeof header), offset_)) {
      disown_damaged(*job_, spool_->path);
    }
    offset_ += block.size();
    taken_ += block.size();
    return block;
  }

 private:
  std::string_view peek(std::uint64_t bytes) {
    if (bytes > spool_->bytes - offset_) disown_damaged(*job_, spool_->path);
    if (held_.size() - taken_ < bytes) {
      // Reading the block's start again is cheaper than joining two buffers.
      held_ = job_->storage().read(spool_->path, offset_, std::max(bytes, read_bytes_));
      taken_ = 0;
      if (held_.size() < bytes) disown_damaged(*job_, spool_->path);
    }
    return std::string_view(held_).substr(taken_, bytes);
  }

  const Job* job_;
  const WorkFile* spool_;
  std::uint64_t read_bytes_;
  std::uint64_t offset_ = 0;
  std::string held_;
  std::size_t taken_ = 0;
};

// The verdicts on one part's rows.
class Verdicts {
 public:
  Verdicts(const Job& job, Workspace& workspace, std::uint64_t part)
      : corpus_(&job.resolver->corpus()), sorted_(workspace, task_memory(job)) {
    job.resolver->read_verdicts(part, [this](const Verdict& verdict) { sorted_.add(verdict); });
    next_ = sorted_.next();
  }

  // Adds the document's row. Documents must come in order.
  void add_row(std::uint64_t document, Batch& batch) {
    Row& row = batch.rows.emplace_back();
    Original& original = batch.originals.emplace_back();
    for (; next_ != nullptr && next_->front() <= document; next_ = sorted_.next()) {
      const auto [judged, fault, line] = *next_;
      if (judged < document) continue;
      // The first copy of an exact duplicate may itself be a near one. Its cluster's first stays.
      if (original.line == 0 || fault == kNearCopy) original = corpus_->original_at(line);
      if (fault >= kFirstParagraph) {
        batch.keys.values.push_back(fault - kFirstParagraph);
      } else if (row.dropped == nullptr) {
        row.dropped = fault == kExactCopy ? "dedup:exact" : "dedup:minhash";
      }
    }
    batch.keys.end_row();
  }

 private:
  const SignedCorpus* corpus_;
  Sorter<3> sorted_;
  const Verdict* next_ = nullptr;
};

class BlockParser final : public Parser {
 public:
  explicit BlockParser(const Job& job) : job_(&job) {}

  void parse(Batch& batch) const override {
    if (!batch.raw.empty()) unpack_batch(*job_, batch);
  }

 private:
  const Job* job_;
};

class TaskSpool final : public SpoolReader {
 public:
  TaskSpool(const Job& job, const Task& task, Meters& meters)
      : job_(&job),
        task_(&task),
        corpus_(&job.resolver->corpus()),
        workspace_(job, meters),
        next_part_(corpus_->first_part(task.number)) {}

  std::unique_ptr<Source> open(std::size_t range) override {
    return std::make_unique<RangeSource>(*this, range);
  }

 private:
  class RangeSource final : public Source {
   public:
    RangeSource(TaskSpool& spool, std::size_t range)
        : spool_(&spool),
          range_(range),
          signed_(spool.corpus_->range(spool.task_->number, range)),
          parser_(std::make_shared<BlockParser>(*spool.job_)) {}

    // Each row has its line in the range, so the lines are all counted at the end.
    bool read(Batch& batch) override {
      const bool more = spool_->read(range_, batch);
      rows_ += batch.rows.size();
      if (!more) batch.lines = signed_.lines;
      return more;
    }
    [[nodiscard]] std::uint64_t position() const override {
      const Range& range = spool_->task_->ranges[range_];
      const double share = static_cast<double>(rows_) / static_cast<double>(signed_.records + 1);
      return static_cast<std::uint64_t>(share * static_cast<double>(range.end - range.begin));
    }
    [[nodiscard]] std::shared_ptr<const Parser> parser() const override { return parser_; }
    // They were counted when they were signed.
    [[nodiscard]] std::size_t decoded_bytes(const Batch& /*batch*/) const override { return 0; }

   private:
    TaskSpool* spool_;
    std::size_t range_;
    SignedCorpus::SignedRange signed_;
    std::shared_ptr<const Parser> parser_;
    std::uint64_t rows_ = 0;
  };

  // Returns whether the range had another block.
  bool read(std::size_t range, Batch& batch) {
    while (has_block()) {
      const auto header = number_at<BlockHeader>(block_, 0);
      if (header.range > range) break;
      const std::string_view block = std::exchange(block_, {});
      const std::uint64_t first = std::exchange(document_, document_ + header.rows);
      if (header.range < range) continue;
      batch.raw.append(block);
      if (!verdicts_) verdicts_.emplace(*job_, workspace_, part_of(first));
      for (std::uint64_t row = 0; row < header.rows; ++row) verdicts_->add_row(first + row, batch);
      return true;
    }
    return false;
  }

  bool has_block() {
    while (block_.empty()) {
      job_->pulse();
      if (blocks_) block_ = blocks_->next();
      if (!block_.empty()) break;
      verdicts_.reset();
      if (next_part_ == corpus_->first_part(task_->number + 1)) return false;
      document_ = document_number(next_part_, 0);
      blocks_.emplace(*job_, corpus_->parts()[next_part_++].spool);
    }
    return true;
  }

  const Job* job_;
  const Task* task_;
  const SignedCorpus* corpus_;
  Workspace workspace_;
  std::size_t next_part_;
  std::optional<Blocks> blocks_;
  std::optional<Verdicts> verdicts_;
  std::string_view block_;      // Read, but not yet given.
  std::uint64_t document_ = 0;  // Its first row's.
};

}  // namespace

std::unique_ptr<SpoolReader> spool_reader(const Job& job, const Task& task, Meters& meters) {
  return std::make_unique<TaskSpool>(job, task, meters);
}

}  // namespace tokenmill
