#include <algorithm>
#include <unordered_map>

#include "gpu/batches/device_line.h"
#include "gpu/batches/routes.h"
#include "loader/batches/batch_line.h"
#include "loader/data/shard_cache.h"
#include "loader/io/read_queue.h"
#include "loader/remote/waiting.h"
#include "tokenmill/error.h"

// The loader's threads read indexes and masks, and a DeviceReader brings the tokens. The CPU never
// sees those, so the kernel checks their ids.

namespace tokenmill::gpu {
namespace {

// The reader knows a shard by its number.
class ShardNumbers {
 public:
  explicit ShardNumbers(const loader::Corpus& corpus) {
    for (const loader::PackedSource& packed : corpus.sources) {
      for (const loader::ShardInfo& shard : packed.source().shards) {
        numbers_.emplace(&shard, static_cast<std::uint32_t>(shards_.size()));
        shards_.push_back(&shard);
      }
    }
  }

  [[nodiscard]] std::uint32_t of(const loader::ShardInfo* shard) const {
    return numbers_.at(shard);
  }

  [[nodiscard]] std::shared_ptr<const loader::RangeReader> open(std::uint32_t number) const {
    const std::shared_ptr<const loader::OpenShard> shard = loader::open_shard(*shards_[number]);
    return {shard, &shard->bin()};
  }

 private:
  std::vector<const loader::ShardInfo*> shards_;
  std::unordered_map<const loader::ShardInfo*, std::uint32_t> numbers_;
};

ReaderOptions reader_options(const loader::Corpus& corpus, ReadWay way) {
  // The user didn't ask for io_uring, so its refusal is no news.
  loader::Warnings untold;
  ReaderOptions options{.way = way, .io = loader::usable_mode({Io::kIoUring, &untold}).io};
  std::uint64_t bytes = 0;
  for (const loader::PackedSource& packed : corpus.sources) {
    for (const loader::ShardInfo& shard : packed.source().shards) {
      bytes += (shard.layout.tokens * shard.layout.token_bytes()) + (2 * options.page_bytes);
    }
  }
  // Pages don't spread quite evenly over a cache, so small data gets twice its size.
  options.gpu_cache_bytes = std::min(options.gpu_cache_bytes, 2 * bytes);
  return options;
}

class ReadLine final : public DeviceLine {
 public:
  ReadLine(Widener& widener, const loader::LineSteps& steps, const std::function<void()>& poll,
           DeviceReader& reader, const ShardNumbers& numbers)
      : DeviceLine(widener, steps, poll),
        reader_(&reader),
        numbers_(&numbers),
        described_(steps, loader::BatchForm::kUnread, poll, nullptr) {}
  ReadLine(const ReadLine&) = delete;
  ReadLine& operator=(const ReadLine&) = delete;

  // The reader goes on to the next line, which must not get this one's failures.
  ~ReadLine() override {
    while (unfinished_ != 0) {
      try {
        finish_read();
      } catch (...) {
        continue;
      }
    }
    finish_quietly(widener().stream());
  }

 protected:
  bool is_at_hand() override { return described_.has_next(); }

  Widener::Launched launch(std::uint64_t) override {
    const TrainingBatch batch = described_.next();
    const loader::NarrowRows& narrow = loader::narrow_rows(batch);
    ranges_.clear();
    for (const auto& [shard, offset, bytes, to] : narrow.unread()) {
      ranges_.push_back({numbers_->of(shard), offset, bytes, to});
    }
    Widener::Launched launched = widener().begin(1);
    launched.truncated_tokens = batch.truncated_tokens;
    const Span<std::byte> tokens = widener().room(launched, narrow.unread_bytes());
    StoredRows stored = widener().send(launched, narrow);
    stored.tokens = tokens;
    const loader::Waiting waiting(poll());
    reader_->start(widener().stream(), ranges_, tokens);
    ++unfinished_;
    widener().widen(launched, stored);
    return launched;
  }

  void settle(const Widener::Launched& launched, std::uint64_t number) override {
    finish_read();
    if (!Widener::has_unknown_id(launched)) return;
    std::ignore = on_cpu(number);  // Which names the file and the id.
    throw Error(widener().device().info().name +
                " read an id that is not in the vocabulary, and the CPU doesn't find it in the "
                "shards; please report it, and meanwhile pass io=\"auto\"");
  }

 private:
  void finish_read() {
    --unfinished_;
    reader_->finish();
  }

  DeviceReader* reader_;
  const ShardNumbers* numbers_;
  std::vector<FileRange> ranges_;
  std::size_t unfinished_ = 0;
  loader::BatchLine described_;
};

class ReadBatches final : public GpuBatches {
 public:
  ReadBatches(Device& device, const loader::Corpus& corpus, const std::function<void()>& poll,
              ReadWay way)
      : GpuBatches(device, corpus, poll, 1),
        numbers_(corpus),
        reader_(new_device_reader(
            device, [this](std::uint32_t number) { return numbers_.open(number); },
            reader_options(corpus, way))) {}

  std::unique_ptr<loader::Line> new_line(const loader::LineSteps& steps,
                                         loader::SharedWork*) override {
    return std::make_unique<ReadLine>(widener(), steps, poll(), *reader_, numbers_);
  }

  [[nodiscard]] bool reads_shards() const override { return true; }
  [[nodiscard]] std::optional<ReadStats> read_stats() override { return reader_->stats(); }
  std::vector<std::string> take_warnings() override { return reader_->take_warnings(); }

 private:
  ShardNumbers numbers_;
  std::unique_ptr<DeviceReader> reader_;
};

}  // namespace

std::unique_ptr<GpuBatches> new_read_batches(Device& device, const loader::Corpus& corpus,
                                             const std::function<void()>& poll, ReadWay way) {
  return std::make_unique<ReadBatches>(device, corpus, poll, way);
}

}  // namespace tokenmill::gpu
