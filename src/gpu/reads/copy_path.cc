#include "gpu/reads/read_path.h"
#include "gpu/reads/staging.h"
#include "loader/io/read_all.h"

namespace tokenmill::gpu {
namespace {

// The ranges are read side by side into pinned memory, and cross the bus in one copy.
class CopyPath final : public ReadPath {
 public:
  CopyPath(Device& device, Io io, const PartLimits& limits, loader::Warnings& warnings)
      : staged_(device, limits.pages * limits.page_bytes),
        queue_(loader::new_read_queue({io, &warnings}, loader::kUsualDepth)) {
    for (Slot& slot : slots_) {
      slot.pinned = {device, staged_.size()};
      std::ranges::fill(slot.pinned.on_host(), 0);
      slot.scatter = {device, limits};
    }
  }

  void prepare(std::size_t number, const ReadPart& part) override {
    Slot& slot = slots_[number];
    slot.scatter.clear();
    slot.bytes = 0;
    slot.first = part.ranges.front().to;
    slot.is_contiguous = true;
    reads_.clear();
    for (const FileRange& range : part.ranges) {
      reads_.push_back({part.files[range.file].reader.get(), range.offset,
                        slot.pinned.on_host().subspan(slot.bytes, range.bytes)});
      slot.scatter.add(slot.bytes, range);
      slot.is_contiguous &= range.to == slot.first + slot.bytes;
      slot.bytes += range.bytes;
    }
    loader::read_all(*queue_, reads_, [] { return true; });
  }

  void enqueue(std::size_t number, Stream& stream, Span<std::byte> to) override {
    const Slot& slot = slots_[number];
    if (slot.is_contiguous) {
      copy(stream, to.part(slot.first, slot.bytes), slot.pinned.span().part(0, slot.bytes));
      return;
    }
    const std::uint64_t in_words = (slot.bytes + 7) / 8 * 8;
    copy(stream, staged_.span(), slot.pinned.span().part(0, in_words));
    slot.scatter.enqueue(stream, staged_.first(in_words), to);
  }

  void describe(ReadStats& stats) override { stats.mode = "copy"; }

 private:
  struct Slot {
    Pages<Memory::kPinned> pinned;
    Scatter scatter;
    std::uint64_t bytes = 0;
    std::uint64_t first = 0;     // In the destination.
    bool is_contiguous = false;  // There.
  };

  DeviceArray<std::byte> staged_;  // One is enough, as the GPU takes the parts in order.
  EachSlot<Slot> slots_;
  std::unique_ptr<loader::ReadQueue> queue_;
  std::vector<loader::PlannedRead> reads_;
};

}  // namespace

std::unique_ptr<ReadPath> new_copy_path(Device& device, const ReaderOptions& options,
                                        const PartLimits& limits, loader::Warnings& warnings) {
  return std::make_unique<CopyPath>(device, options.io, limits, warnings);
}

}  // namespace tokenmill::gpu
