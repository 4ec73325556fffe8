#include <algorithm>
#include <bit>
#include <cerrno>

#include "base/quoting.h"
#include "gpu/reads/cufile/handles.h"
#include "gpu/reads/cufile/library.h"
#include "gpu/reads/cufile/witness.h"
#include "gpu/reads/read_path.h"
#include "gpu/reads/staging.h"
#include "loader/io/read_threads.h"

namespace tokenmill::gpu {
namespace {

// Each call of cuFileRead blocks, so this is the depth that the disk sees.
constexpr std::size_t kThreads = 16;
// nvidia-fs maps a GPU's memory in pages of this size.
constexpr std::uint64_t kGpuPageBytes = std::uint64_t{64} << 10;

CuFileApi started(const ReaderOptions& options, Device& device) {
  const CuFileApi api = options.cufile != nullptr ? *options.cufile : load_cufile_for(device);
  start_cufile(api, device, options.cufile_patience);
  return api;
}

// cuFile reads straight into a GPU only whole pages, into memory that is registered, and it knows
// nothing of the work in a stream. So ranges are widened and staged, and a kernel moves them on.
class CuFilePath final : public ReadPath {
 public:
  CuFilePath(Device& device, const ReaderOptions& options, const PartLimits& limits,
             loader::Warnings& warnings)
      : device_(&device),
        warnings_(&warnings),
        api_(started(options, device)),
        witness_(api_),
        handles_(api_, std::max(limits.files, std::min<std::size_t>(4 * limits.files, 4096))),
        slot_bytes_(limits.pages * limits.page_bytes),
        staged_(device, kReadSlots * slot_bytes_, kGpuPageBytes) {
    for (Scatter& scatter : scatters_) scatter = {device, limits};
    const auto stream = device.new_stream();
    fill_bytes(*stream, staged_.span(), 0);
    stream->finish();
    // If this fails, as with too little BAR memory, cuFile goes through buffers of its own.
    is_registered_ = api_.register_memory(base(), staged_.span().size(), 0).code == 0;
  }
  CuFilePath(const CuFilePath&) = delete;
  CuFilePath& operator=(const CuFilePath&) = delete;

  ~CuFilePath() override {
    std::shared_ptr<void> current;
    try {
      current = device_->make_current();
    } catch (const Error&) {
      is_registered_ = false;  // CUDA has shut down, and its memory is gone.
    }
    handles_.clear();
    if (is_registered_) api_.deregister_memory(base());
  }

  void prepare(std::size_t slot, const ReadPart& part) override {
    const auto current = device_->make_current();
    const std::span<void* const> handles = handles_.of(part.files);
    scatters_[slot].clear();
    reads_.clear();
    std::uint64_t at = slot * slot_bytes_;
    for (const FileRange& range : part.ranges) {
      const std::uint64_t lead = range.offset % loader::kPageBytes;
      reads_.push_back({part.files[range.file].reader.get(), handles[range.file],
                        range.offset - lead, lead + range.bytes, at});
      scatters_[slot].add(at + lead, range);
      at += loader::in_whole_pages(lead + range.bytes);
    }
    threads_.run(reads_.size(), [this](std::size_t number) { perform(reads_[number]); });
    reads_done_ += reads_.size();
    // Files on another disk may be read in another mode.
    if (std::has_single_bit(++parts_done_)) warn_unless_direct();
  }

  void enqueue(std::size_t slot, Stream& stream, Span<std::byte> to) override {
    scatters_[slot].enqueue(stream, staged_.span(), to);
  }

  void describe(ReadStats& stats) override {
    const auto current = device_->make_current();
    CuFileWitness::Verdict verdict = witness_.verdict(reads_done_);
    stats.mode = std::move(verdict.mode);
    stats.evidence = std::move(verdict.evidence);
  }

 private:
  struct Read {
    const loader::RangeReader* file;
    void* handle;
    std::uint64_t offset;
    std::uint64_t bytes;  // The rest of the last page is asked for too, but may not exist.
    std::uint64_t to;
  };

  [[nodiscard]] void* base() const { return staged_.span().address(); }

  void perform(const Read& read) const {
    const auto current = device_->make_current();
    for (std::uint64_t done = 0; done < read.bytes;) {
      const ssize_t count =
          api_.read(read.handle, base(), loader::in_whole_pages(read.bytes) - done,
                    static_cast<off_t>(read.offset + done), static_cast<off_t>(read.to + done));
      const int cause = errno;
      if (count == -1 && cause == EINTR) continue;
      if (count <= 0) fail(*read.file, count, cause);
      done += count;
    }
  }

  [[noreturn]] static void fail(const loader::RangeReader& file, ssize_t count, int cause) {
    file.check_unchanged();
    if (count == -1) throw system_failure(file.path(), "read it with cuFile", cause);
    throw file_error(file.path(),
                     "cuFile can't read it: " +
                         (count == 0 ? "it finds too few bytes" : cufile_problem(-count)) +
                         "; read it in another way");
  }

  void warn_unless_direct() {
    if (warnings_->has(loader::Warnings::kNoDirect)) return;
    const auto [mode, evidence] = witness_.verdict(reads_done_);
    if (mode == "direct") return;
    const std::string finding = mode == "unknown"
                                    ? "cuFile may be reading in compatibility mode"
                                    : "cuFile reads in compatibility mode, not directly";
    warnings_->raise(
        loader::Warnings::kNoDirect,
        finding + ": " + evidence + "; `gdscheck -p` shows what GPUDirect Storage lacks");
  }

  Device* device_;
  loader::Warnings* warnings_;
  CuFileApi api_;
  CuFileWitness witness_;
  CuFileHandles handles_;
  std::uint64_t slot_bytes_;
  Pages<Memory::kDevice> staged_;
  bool is_registered_ = false;
  EachSlot<Scatter> scatters_;
  std::vector<Read> reads_;
  std::uint64_t reads_done_ = 0;
  std::uint64_t parts_done_ = 0;
  loader::ReadThreads threads_{kThreads};
};

}  // namespace

std::unique_ptr<ReadPath> new_cufile_path(Device& device, const ReaderOptions& options,
                                          const PartLimits& limits, loader::Warnings& warnings) {
  const auto current = device.make_current();
  return std::make_unique<CuFilePath>(device, options, limits, warnings);
}

}  // namespace tokenmill::gpu
