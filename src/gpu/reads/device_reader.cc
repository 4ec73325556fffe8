#include "gpu/reads/device_reader.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <deque>
#include <exception>
#include <unordered_map>
#include <utility>

#include "base/quoting.h"
#include "gpu/device/memory.h"
#include "gpu/reads/read_path.h"
#include "loader/data/shard_cache.h"
#include "loader/io/page_buffer.h"

namespace tokenmill::gpu {
namespace {

PartLimits limits_of(const ReaderOptions& options) {
  const std::uint64_t page =
      options.way == ReadWay::kGpuQueue ? options.page_bytes : loader::kPageBytes;
  if (!std::has_single_bit(page) || page < 512 || page > (1U << 20)) {
    throw UsageError("a page must be a power of two, from 512 bytes to 1M");
  }
  // What the parts hold open comes on top of the loader's own share of file handles.
  const std::size_t files =
      loader::most_file_handles() / loader::OpenShard::kMostFileHandles / kReadSlots;
  return {.page_bytes = page,
          .pages = std::clamp<std::uint64_t>(options.part_bytes / page, 1, kMostPartPages),
          .files = std::max<std::size_t>(files, 1)};
}

class Reader final : public DeviceReader {
 public:
  Reader(Device& device, OpenFile open_file, const ReaderOptions& options)
      : device_(&device), open_file_(std::move(open_file)), limits_(limits_of(options)) {
    for (Slot& slot : slots_) {
      slot.began = device.new_event(true);
      slot.ended = device.new_event(true);
    }
    if (options.way == ReadWay::kCopy) {
      path_ = new_copy_path(device, options, limits_, *warnings_);
    } else if (options.way == ReadWay::kCuFile) {
      path_ = new_cufile_path(device, options, limits_, *warnings_);
    } else {
      path_ = new_queue_path(device, options, limits_, warnings_);
    }
  }
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader() override {
    for (std::size_t age = 0; age < kReadSlots; ++age) settle((turn_ + age) % kReadSlots);
  }

  void start(Stream& stream, std::span<const FileRange> ranges, Span<std::byte> to) override {
    Read& read = reads_.emplace_back(Read{.ranges = ranges.size()});
    try {
      for (const FileRange& range : ranges) {
        if (range.to > to.size() || range.bytes > to.size() - range.to) {
          throw UsageError("a read doesn't fit in its destination");
        }
        read.bytes += range.bytes;
      }
      for (std::uint64_t done = 0; skip_done(ranges, done);) {
        settle(turn_);
        if (read.failure) return;
        const std::size_t slot = turn_;
        gather(ranges, done, slots_[slot].part);
        send(read, stream, to);
        if (!is_checked_) compare_with_cpu(slot, stream, to);
      }
      if (read.bytes != 0 && !read.failure) is_checked_ = true;
    } catch (...) {
      if (!read.failure) read.failure = std::current_exception();
    }
  }

  void finish() override {
    if (reads_.empty()) throw UsageError("no read has been started");
    for (std::size_t age = 0; age < kReadSlots; ++age) {
      const std::size_t slot = (turn_ + age) % kReadSlots;
      if (slots_[slot].read == &reads_.front()) settle(slot);
    }
    const Read read = reads_.front();
    reads_.pop_front();
    if (read.failure) std::rethrow_exception(read.failure);
    stats_.ranges += read.ranges;
    stats_.bytes += read.bytes;
  }

  ReadStats stats() override {
    path_->describe(stats_);
    return stats_;
  }

  std::vector<std::string> take_warnings() override { return warnings_->take(); }

 private:
  struct Read {
    std::uint64_t ranges = 0;
    std::uint64_t bytes = 0;
    std::exception_ptr failure{};
  };
  struct Slot {
    Read* read = nullptr;  // Null if it is free.
    ReadPart part;
    std::unique_ptr<Event> began;
    std::unique_ptr<Event> ended;
  };

  // `done` counts bytes of the first range. False if nothing is left.
  static bool skip_done(std::span<const FileRange>& ranges, std::uint64_t& done) {
    for (; !ranges.empty() && done == ranges.front().bytes; done = 0) ranges = ranges.subspan(1);
    return !ranges.empty();
  }

  void gather(std::span<const FileRange>& ranges, std::uint64_t& done, ReadPart& part) {
    part.files.clear();
    part.ranges.clear();
    places_.clear();
    const std::uint64_t page = limits_.page_bytes;
    for (std::uint64_t room = limits_.pages; room != 0 && skip_done(ranges, done);) {
      const FileRange& range = ranges.front();
      const auto [place, is_new] = places_.try_emplace(range.file, part.files.size());
      if (is_new && part.files.size() == limits_.files) return;
      if (is_new) part.files.push_back({range.file, open_file_(range.file)});
      check_inside(*part.files[place->second].reader, range);
      const std::uint64_t lead = (range.offset + done) % page;
      const std::uint64_t bytes = std::min(range.bytes - done, (room * page) - lead);
      part.ranges.push_back({place->second, range.offset + done, bytes, range.to + done});
      room -= (lead + bytes + page - 1) / page;
      done += bytes;
    }
  }

  static void check_inside(const loader::RangeReader& file, const FileRange& range) {
    if (range.offset <= file.size() && range.bytes <= file.size() - range.offset) return;
    throw file_error(file.path(), "it has " + std::to_string(file.size()) +
                                      " bytes, too few to read " + std::to_string(range.bytes) +
                                      " from " + std::to_string(range.offset) + "; restore it");
  }

  void send(Read& read, Stream& stream, Span<std::byte> to) {
    const std::size_t number = turn_;
    Slot& slot = slots_[number];
    path_->prepare(number, slot.part);
    slot.read = &read;
    turn_ = (turn_ + 1) % kReadSlots;
    const Slot& before = slots_[(number + kReadSlots - 1) % kReadSlots];
    if (before.read != nullptr) stream.follow(*before.ended);
    stream.record(*slot.began);
    try {
      path_->enqueue(number, stream, to);
    } catch (...) {
      read.failure = std::current_exception();  // What it did add still has to be waited for.
    }
    stream.record(*slot.ended);
  }

  // Waits for the slot's part, and notes a failure in its read.
  void settle(std::size_t number) noexcept {
    Slot& slot = slots_[number];
    Read* const read = std::exchange(slot.read, nullptr);
    if (read == nullptr) return;
    const auto attempt = [read](const auto& step) {
      try {
        step();
      } catch (...) {
        if (!read->failure) read->failure = std::current_exception();
      }
    };
    attempt([&] {
      slot.ended->wait();
      stats_.gpu_seconds += slot.ended->seconds_since(*slot.began);
    });
    attempt([&] { path_->conclude(number); });
    attempt([&] {
      if (read->failure) return;
      for (const ReadPart::File& file : slot.part.files) file.reader->check_unchanged();
    });
    slot.part.files.clear();
  }

  void compare_with_cpu(std::size_t number, Stream& stream, Span<std::byte> to) {
    const ReadPart part = slots_[number].part;
    const Read& read = *slots_[number].read;
    settle(number);
    if (read.failure) return;
    std::vector<char> expected;
    for (const FileRange& range : part.ranges) expected.resize(expected.size() + range.bytes);
    const PinnedArray<std::byte> found(*device_, expected.size());
    std::uint64_t at = 0;
    for (const FileRange& range : part.ranges) {
      copy(stream, found.span().part(at, range.bytes), to.part(range.to, range.bytes));
      at += range.bytes;
    }
    stream.finish();
    at = 0;
    for (const FileRange& range : part.ranges) {
      const loader::RangeReader& file = *part.files[range.file].reader;
      file.read_at(range.offset, {&expected[at], range.bytes});
      if (std::memcmp(&expected[at], &found.on_host()[at], range.bytes) != 0) {
        throw_differs(*device_, file, range.offset);
      }
      at += range.bytes;
    }
  }

  Device* device_;
  OpenFile open_file_;
  PartLimits limits_;
  std::shared_ptr<loader::Warnings> warnings_ = std::make_shared<loader::Warnings>();
  std::unique_ptr<ReadPath> path_;
  std::deque<Read> reads_;  // Those that weren't finished.
  EachSlot<Slot> slots_;
  std::size_t turn_ = 0;  // The slot that is used next, whose part is the oldest.
  std::unordered_map<std::uint32_t, std::uint32_t> places_;  // Of files, in the part being made.
  bool is_checked_ = false;
  ReadStats stats_;
};

}  // namespace

void throw_differs(const Device& device, const loader::RangeReader& file, std::uint64_t offset) {
  file.check_unchanged();
  throw file_error(file.path(), "what " + device.info().name + " got from byte " +
                                    std::to_string(offset) +
                                    " on differs from what the CPU reads; read it in another way, "
                                    "and report this as a bug");
}

std::unique_ptr<DeviceReader> new_device_reader(Device& device, OpenFile open_file,
                                                const ReaderOptions& options) {
  return std::make_unique<Reader>(device, std::move(open_file), options);
}

}  // namespace tokenmill::gpu
