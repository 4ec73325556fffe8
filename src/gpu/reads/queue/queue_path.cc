#include <algorithm>
#include <bit>
#include <unordered_map>
#include <utility>

#include "base/quoting.h"
#include "gpu/device/launch.h"
#include "gpu/device/memory.h"
#include "gpu/reads/queue/kernels.h"
#include "gpu/reads/queue/page_server.h"
#include "gpu/reads/read_path.h"

namespace tokenmill::gpu {
namespace {

static_assert(kMostPartPages <= GpuCache::kReferences);

// Gives each file a stretch of page numbers when it is first read.
class PageNumbers {
 public:
  explicit PageNumbers(std::uint64_t page_bytes) : page_bytes_(page_bytes) {}

  std::uint64_t first_of(const ReadPart::File& file) {
    Known& known = files_[file.number];
    const loader::RangeReader& reader = *file.reader;
    // A file that was replaced gets new numbers, so that neither cache answers with the old one.
    if (known.size != reader.size() || known.modified_ns != reader.modified_ns()) {
      known = {reader.size(), reader.modified_ns(), next_};
      next_ += (reader.size() + page_bytes_ - 1) / page_bytes_;
    }
    return known.first_page;
  }

 private:
  struct Known {
    std::uint64_t size = 0;
    std::uint64_t modified_ns = 0;
    std::uint64_t first_page = 0;
  };

  std::uint64_t page_bytes_;
  std::unordered_map<std::uint32_t, Known> files_;
  std::uint64_t next_ = 0;
};

std::uint64_t sets_of(const ReaderOptions& options) {
  const std::uint64_t frames = options.gpu_cache_bytes / options.page_bytes;
  return std::clamp<std::uint64_t>(frames, kSetFrames, kNoFrame / 2) / kSetFrames;
}

class QueuePath final : public ReadPath {
 public:
  QueuePath(Device& device, const ReaderOptions& options, const PartLimits& limits,
            std::shared_ptr<loader::Warnings> warnings)
      : page_bytes_(limits.page_bytes),
        patience_(options.patience),
        numbers_(page_bytes_),
        hands_(device, sets_of(options)),
        states_(device, hands_.size() * kSetFrames),
        frames_(device, (states_.size() + limits.pages) * page_bytes_),
        missed_pages_(device, std::bit_ceil(2 * limits.pages)),
        missed_frames_(device, missed_pages_.size()),
        found_(device, limits.pages),
        entries_(device, limits.pages),
        counts_(device, 1),
        report_(device, 1),
        server_(device, options, limits, std::move(warnings)) {
    for (Slot& slot : slots_) {
      slot.pieces = {device, limits.pages};
      slot.report = {device, 1};
    }
  }

  void prepare(std::size_t number, const ReadPart& part) override {
    Slot& slot = slots_[number];
    std::vector<PagedFile> files;
    files.reserve(part.files.size());
    for (const ReadPart::File& file : part.files) {
      files.push_back({file.reader, numbers_.first_of(file)});
    }
    slot.count = 0;
    for (const FileRange& range : part.ranges) {
      for (std::uint64_t done = 0; done < range.bytes;) {
        const std::uint64_t at = range.offset + done;
        const std::uint64_t bytes = std::min(range.bytes - done, page_bytes_ - (at % page_bytes_));
        slot.pieces.on_host()[slot.count++] = {
            .request = {files[range.file].first_page + (at / page_bytes_), range.file},
            .to = range.to + done,
            .first = static_cast<std::uint32_t>(at % page_bytes_),
            .bytes = static_cast<std::uint32_t>(bytes)};
        done += bytes;
      }
    }
    slot.part = &part;
    slot.serial = ++rounds_;
    slot.report.on_host()[0] = {.counts = {}, .outcome = Outcome::kFailed};
    server_.expect(number, slot.serial, std::move(files));
  }

  void enqueue(std::size_t number, Stream& stream, Span<std::byte> to) override {
    const Slot& slot = slots_[number];
    const Round round = round_for(number);
    // At the start, and if a round's kernels weren't all launched.
    if (!std::exchange(is_consistent_, false)) clear(stream);
    launch(stream, slot.count, FindPages{round, slot.pieces.first(slot.count)});
    launch(stream, 1,
           AwaitPages{round, slot.serial, std::chrono::nanoseconds(patience_).count(),
                      slot.report.span()});
    launch(stream, slot.count * round.page_threads, FillPages{round});
    launch(stream, slot.count * round.page_threads, CopyPieces{round, to});
    is_consistent_ = true;
  }

  void conclude(std::size_t number) override {
    const Slot& slot = slots_[number];
    const PageServer::Served served = server_.withdraw(number);
    const RoundReport report = slot.report.on_host()[0];
    if (served.failure) std::rethrow_exception(served.failure);
    if (report.outcome != Outcome::kServed) throw timed_out(*slot.part);
    totals_.gpu_hits += report.counts.hits;
    totals_.merged_misses += slot.count - report.counts.hits - report.counts.requests;
    totals_.host_hits += served.host_hits;
    totals_.disk_reads += report.counts.requests - served.host_hits;
  }

  void describe(ReadStats& stats) override {
    stats.mode = "gpu_queue";
    stats.gpu_hits = totals_.gpu_hits;
    stats.merged_misses = totals_.merged_misses;
    stats.host_hits = totals_.host_hits;
    stats.disk_reads = totals_.disk_reads;
  }

 private:
  struct Slot {
    PinnedArray<Piece> pieces;
    PinnedArray<RoundReport> report;
    std::uint64_t count = 0;
    std::uint64_t serial = 0;
    const ReadPart* part = nullptr;
  };

  [[nodiscard]] Round round_for(std::size_t slot) const {
    return {.cache = {states_.span(), hands_.span()},
            .misses = {missed_pages_.span(), missed_frames_.span()},
            .frames = frames_.span(),
            .page_bytes = page_bytes_,
            .page_threads = std::max(kWarpThreads, page_bytes_ / (4 * sizeof(Sixteen))),
            .found = found_.span(),
            .entries = entries_.span(),
            .counts = counts_.span(),
            .report = report_.span(),
            .mailbox = server_.mailbox(slot)};
  }

  void clear(Stream& stream) {
    fill_bytes(stream, hands_.span(), 0);
    fill_bytes(stream, states_.span(), 0);
    fill_bytes(stream, missed_pages_.span(), 0);
    fill_bytes(stream, counts_.span(), 0);
  }

  [[nodiscard]] Error timed_out(const ReadPart& part) const {
    const std::string others = part.files.size() == 1
                                   ? ""
                                   : " or " + std::to_string(part.files.size() - 1) + " more files";
    return file_error(part.files.front().reader->path(),
                      "the GPU waited " + std::to_string(patience_.count()) +
                          " ms in vain for a page of it" + others +
                          "; check the storage and that the process gets CPU time, and read on, or "
                          "read it in another way");
  }

  std::uint64_t page_bytes_;
  std::chrono::milliseconds patience_;
  PageNumbers numbers_;
  DeviceArray<std::uint32_t> hands_;
  DeviceArray<std::uint64_t> states_;
  DeviceArray<std::byte> frames_;
  DeviceArray<std::uint64_t> missed_pages_;
  DeviceArray<std::uint32_t> missed_frames_;
  DeviceArray<FoundPiece> found_;
  DeviceArray<std::uint32_t> entries_;
  DeviceArray<RoundCounts> counts_;
  DeviceArray<RoundReport> report_;
  PageServer server_;
  EachSlot<Slot> slots_;
  std::uint64_t rounds_ = 0;
  bool is_consistent_ = false;
  ReadStats totals_;
};

}  // namespace

std::unique_ptr<ReadPath> new_queue_path(Device& device, const ReaderOptions& options,
                                         const PartLimits& limits,
                                         std::shared_ptr<loader::Warnings> warnings) {
  return std::make_unique<QueuePath>(device, options, limits, std::move(warnings));
}

}  // namespace tokenmill::gpu
