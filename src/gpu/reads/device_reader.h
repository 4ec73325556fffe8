#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "gpu/device/device.h"
#include "gpu/device/span.h"
#include "loader/data/range_reader.h"
#include "tokenmill/error.h"

// From files to a GPU's memory, in three ways. docs/gpu-reads.md compares them.

namespace tokenmill::gpu {

enum class ReadWay : std::uint8_t {
  kCopy,      // The CPU reads into pinned memory, which is copied.
  kCuFile,    // NVIDIA's cuFile reads into the GPU's memory.
  kGpuQueue,  // A kernel asks a CPU thread for the pages that its cache lacks.
};

// None of it needs to be aligned.
struct FileRange {
  std::uint32_t file = 0;
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
  std::uint64_t to = 0;  // Where in the destination. Those of one read must not overlap.
};

// The caller numbers its files, and a number always means the same bytes. start() calls
// this, in its own thread, for each file that it needs, and lets go when the read is done. So it
// should be quick for a file that is open, as loader::open_shard() is.
using OpenFile = std::function<std::shared_ptr<const loader::RangeReader>(std::uint32_t file)>;

struct CuFileApi;

struct ReaderOptions {
  ReadWay way = ReadWay::kCopy;
  // How the CPU reads, for kCopy and kGpuQueue. With Io::kIoUring, the files that were opened in
  // that mode bypass the system's page cache.
  Io io = Io::kIoUring;
  // A longer read is done in parts. Room for two is taken at the start.
  std::uint64_t part_bytes = std::uint64_t{8} << 20;

  // For kCuFile. Null loads the library.
  const CuFileApi* cufile = nullptr;
  std::chrono::milliseconds cufile_patience{60'000};  // For its start.

  // For kGpuQueue.
  std::uint64_t page_bytes = 4096;  // A power of two, from 512 to 2^20.
  std::uint64_t gpu_cache_bytes = std::uint64_t{256} << 20;
  std::uint64_t host_cache_bytes = std::uint64_t{1} << 30;  // Taken as it fills. May be 0.
  std::chrono::milliseconds patience{10'000};               // Of a kernel, for the next page.
};

// Of the reads that are finished.
struct ReadStats {
  // What really ran: "copy", "gpu_queue", or for cuFile "direct", "compatibility", "mixed" or
  // "unknown".
  std::string mode;
  std::string evidence;  // How cuFile's mode is known.
  std::uint64_t ranges = 0;
  std::uint64_t bytes = 0;
  double gpu_seconds = 0;  // For which its kernels and copies held the stream.

  // For kGpuQueue: where each page that was needed came from.
  std::uint64_t gpu_hits = 0;
  std::uint64_t merged_misses = 0;  // Another thread had already asked for it.
  std::uint64_t host_hits = 0;
  std::uint64_t disk_reads = 0;
};

// One thread at a time may use one, and a forked child may neither use nor destroy it. Destroying
// it waits for its reads.
class DeviceReader {
 public:
  virtual ~DeviceReader() = default;

  // Fills those parts of `to`, after the stream's work so far and before its later work. `ranges`
  // is copied. Any number of reads may be started, on any streams; with more than two under way, it
  // waits for the oldest. The first is also compared with the CPU's. Failures wait for finish().
  virtual void start(Stream& stream, std::span<const FileRange> ranges, Span<std::byte> to) = 0;

  // Waits for the oldest read that wasn't finished; call it once for each start(). Trust the bytes
  // only after this. It throws what OpenFile threw, or an Error that names the file if that is too
  // short, has changed, can't be read or isn't read in time. The reader can be used again then.
  virtual void finish() = 0;

  [[nodiscard]] virtual ReadStats stats() = 0;
  // Fall-backs, such as cuFile's compatibility mode, each once.
  virtual std::vector<std::string> take_warnings() = 0;
};

// A way can't be had on this machine, or for a file: cuFile is not installed, say.
struct Refusal : Error {
  explicit Refusal(const Error& error) : Error(error) {}
};

// It may throw Refusal, and so may finish().
std::unique_ptr<DeviceReader> new_device_reader(Device& device, OpenFile open_file,
                                                const ReaderOptions& options);

}  // namespace tokenmill::gpu
