#include <algorithm>
#include <vector>

#include "gpu/batches/device_line.h"
#include "gpu/batches/resident_data.h"
#include "gpu/batches/routes.h"
#include "gpu/device/launch.h"
#include "gpu/device/transfer.h"

// The data stays on the GPU, and a kernel computes the order. The host only says which steps.

namespace tokenmill::gpu {
namespace {

// A launch costs the CPU as much for a small batch as for a large one, so small ones share it.
constexpr std::uint64_t kTokensALaunch = 1 << 19;

std::size_t steps_a_launch(const loader::Corpus& corpus) {
  const LoaderOptions& options = corpus.options;
  if (options.prefetch == 0) return 1;
  const std::uint64_t tokens = corpus.rows_a_sample * options.batch_size * options.seq_len;
  return std::clamp<std::uint64_t>(kTokensALaunch / tokens, 1, kMostStepsALaunch);
}

class ResidentLine final : public DeviceLine {
 public:
  ResidentLine(Widener& widener, const loader::LineSteps& steps, const std::function<void()>& poll,
               const ResidentData& data)
      : DeviceLine(widener, steps, poll), data_(&data) {
    std::vector<loader::Passes> passes(steps.run->corpus().sources.size());
    for (std::size_t i = 0; i < passes.size(); ++i) {
      passes[i] = orders_.emplace_back(steps.run->order_of(i)).passes();
    }
    const loader::Mixture::Tables& mixture = steps.run->mixture().tables();
    order_ = {{mixture.sources, kept(mixture.deals), kept(mixture.forks), kept(mixture.before),
               kept(mixture.turns)},
              kept(passes)};
  }
  ResidentLine(const ResidentLine&) = delete;
  ResidentLine& operator=(const ResidentLine&) = delete;
  ~ResidentLine() override { finish_quietly(widener().stream()); }

 protected:
  bool is_at_hand() override { return true; }

  Widener::Launched launch(std::uint64_t number) override {
    const loader::Run& run = *steps().run;
    const std::uint64_t count = std::min(widener().steps_a_launch(), steps().count - number);
    const std::uint64_t rows = count * widener().layout().rows;
    Widener::Launched launched = widener().begin(count);
    LocateRows locate{
        .layout = widener().layout(),
        .tables = data_->tables(),
        .order = order_,
        .picked = {},
        .batch_size = run.corpus().options.batch_size,
        .run_samples = run.samples(),
        .first_samples = {},
        .rows = widener().room(launched, rows * sizeof(loader::RowSpan)).as<loader::RowSpan>()};
    for (std::uint64_t i = 0; i < count; ++i) {
      locate.first_samples[i] = steps().first_sample(number + i);
    }
    if (run.corpus().options.shuffle == Shuffle::kBlock) {
      const auto picked = std::as_bytes(pick({locate.first_samples, count}));
      locate.picked = widener().send(launched, {picked}).as<const PickedSample>();
    }
    gpu::launch(widener().stream(), rows, locate);
    const Span<const std::byte> bytes = data_->bytes.span();
    widener().widen(launched, {locate.rows, locate.tables.segments, bytes, bytes});
    return launched;
  }

 private:
  template <typename T>
  Span<const T> kept(const std::vector<T>& table) {
    tables_.push_back(
        upload(widener().device(), widener().stream(), std::as_bytes(std::span(table))));
    return tables_.back().span().template as<const T>();
  }

  // The order of blocks is a table that changes with each pass, so the host follows it.
  std::span<const PickedSample> pick(std::span<const std::uint64_t> first_samples) {
    const loader::Run& run = *steps().run;
    picked_.clear();
    for (const std::uint64_t first : first_samples) {
      for (std::uint64_t n = first; n < first + run.corpus().options.batch_size; ++n) {
        PickedSample& picked = picked_.emplace_back();
        if (n >= run.samples()) continue;
        const auto [source, number] = run.mixture().draw(n);
        picked = {source, orders_[source].pick(number)};
      }
    }
    return picked_;
  }

  const ResidentData* data_;
  std::vector<loader::SourceOrder> orders_;
  std::vector<PickedSample> picked_;
  std::vector<DeviceArray<std::byte>> tables_;
  DeviceOrder order_;
};

class ResidentBatches final : public GpuBatches {
 public:
  ResidentBatches(Device& device, const loader::Corpus& corpus, const std::function<void()>& poll)
      : GpuBatches(device, corpus, poll, steps_a_launch(corpus)),
        data_(device, widener().stream(), corpus, poll) {}

  std::unique_ptr<loader::Line> new_line(const loader::LineSteps& steps,
                                         loader::SharedWork*) override {
    return std::make_unique<ResidentLine>(widener(), steps, poll(), data_);
  }

  [[nodiscard]] bool reads_shards() const override { return false; }

 private:
  ResidentData data_;
};

}  // namespace

std::unique_ptr<GpuBatches> new_resident_batches(Device& device, const loader::Corpus& corpus,
                                                 const std::function<void()>& poll) {
  return std::make_unique<ResidentBatches>(device, corpus, poll);
}

}  // namespace tokenmill::gpu
