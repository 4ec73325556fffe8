#include "gpu/reads/timed_reads.h"

#include <algorithm>
#include <chrono>
#include <vector>

#include "gpu/device/transfer.h"
#include "gpu/reads/read_path.h"
#include "loader/io/page_buffer.h"
#include "loader/io/read_trial.h"

namespace tokenmill::gpu {
namespace {

using Clock = std::chrono::steady_clock;

ReadStats since(const ReadStats& before, ReadStats now) {
  now.gpu_seconds -= before.gpu_seconds;
  for (const auto count :
       {&ReadStats::ranges, &ReadStats::bytes, &ReadStats::gpu_hits, &ReadStats::merged_misses,
        &ReadStats::host_hits, &ReadStats::disk_reads}) {
    now.*count -= before.*count;
  }
  return now;
}

class Trial {
 public:
  Trial(Device& device, const loader::ReadTrial& trial, const ReaderOptions& options)
      : device_(&device),
        trial_(&trial),
        blocks_(trial, {trial.io, &warnings_}),
        to_(device, trial.depth * trial.block_bytes),
        stream_(device.new_stream()),
        reader_(new_device_reader(
            device, [this](std::uint32_t number) { return blocks_.file(number); }, options)) {}

  // The page cache; then the GPU's cache, and the host's, which takes a page the second time.
  void warm_up(bool has_caches, const std::function<void()>& poll) {
    blocks_.warm_up(poll);
    if (!has_caches) return;
    const std::uint64_t at_once = std::max<std::uint64_t>((8U << 20) / trial_->block_bytes, 1);
    const DeviceArray<std::byte> to(*device_, at_once * trial_->block_bytes);
    for (int pass = 0; pass < 2; ++pass) {
      for (std::uint64_t block = 0; block < blocks_.count();) {
        poll();
        ranges_.clear();
        while (ranges_.size() < at_once && block < blocks_.count()) add(blocks_.place_of(block++));
        read(to.span());
      }
    }
  }

  DeviceReadFigures run(const std::function<void()>& poll) {
    // The kernels are loaded and the check is made on this one.
    ranges_.clear();
    add(blocks_.place_of_read(blocks_.count() - 1));
    ranges_.front().bytes = std::min<std::uint64_t>(trial_->block_bytes, loader::kPageBytes);
    read(to_.span());

    const ReadStats stats_before = reader_->stats();
    loader::Latencies latencies;
    const loader::Usage before;
    const auto end = before.time + std::chrono::duration<double>(trial_->seconds);
    Clock::time_point polled = before.time;
    std::uint64_t number = 0;
    for (Clock::time_point now = before.time;
         number == 0 || (now < end && blocks_.has_read(number));) {
      ranges_.clear();
      while (ranges_.size() < trial_->depth && blocks_.has_read(number)) {
        add(blocks_.place_of_read(number++));
      }
      const Clock::time_point began = Clock::now();
      read(to_.span());
      now = Clock::now();
      latencies.add(std::chrono::nanoseconds(now - began).count());
      if (now - polled < std::chrono::milliseconds(100)) continue;
      poll();
      polled = now;
    }
    DeviceReadFigures figures{loader::figures_of(latencies, before, {}),
                              since(stats_before, reader_->stats())};
    figures.reads.reads = number;
    figures.reads.fallbacks = reader_->take_warnings();
    std::ranges::move(warnings_.take(), std::back_inserter(figures.reads.fallbacks));
    compare_last_read();
    return figures;
  }

 private:
  void add(loader::TrialBlocks::Place place) {
    const std::uint64_t bytes = trial_->block_bytes;
    ranges_.push_back({place.first, place.second, bytes, ranges_.size() * bytes});
  }

  void read(Span<std::byte> to) {
    reader_->start(*stream_, ranges_, to);
    reader_->finish();
  }

  void compare_last_read() {
    const std::vector found =
        download(*device_, *stream_, to_.first(ranges_.size() * trial_->block_bytes));
    std::vector<std::byte> expected(trial_->block_bytes);
    for (const FileRange& range : ranges_) {
      const loader::RangeReader& file = *blocks_.file(range.file);
      file.read_values(range.offset, std::span(expected).first(range.bytes));
      if (std::equal(expected.data(), expected.data() + range.bytes, &found[range.to])) continue;
      throw_differs(*device_, file, range.offset);
    }
  }

  Device* device_;
  const loader::ReadTrial* trial_;
  loader::Warnings warnings_;
  loader::TrialBlocks blocks_;
  DeviceArray<std::byte> to_;
  std::unique_ptr<Stream> stream_;
  std::unique_ptr<DeviceReader> reader_;
  std::vector<FileRange> ranges_;
};

}  // namespace

DeviceReadFigures time_device_reads(Device& device, const loader::ReadTrial& trial,
                                    const ReaderOptions& options,
                                    const std::function<void()>& poll) {
  try {
    Trial timed(device, trial, options);
    if (trial.warm_bytes != 0) timed.warm_up(options.way == ReadWay::kGpuQueue, poll);
    return timed.run(poll);
  } catch (const Refusal& refusal) {
    return {.reads = {}, .stats = {}, .refusal = refusal.what()};
  }
}

}  // namespace tokenmill::gpu
