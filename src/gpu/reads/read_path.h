#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "gpu/reads/device_reader.h"

// What differs between the ways of reading. device_reader.cc has what they share.

namespace tokenmill::gpu {

// As much of a read as a slot has room for. No range is empty, or reaches outside its file.
struct ReadPart {
  struct File {
    std::uint32_t number;
    std::shared_ptr<const loader::RangeReader> reader;
  };

  std::vector<File> files;
  std::vector<FileRange> ranges;  // Here `file` is a place in `files`.
};

// Parts take turns in two slots, so that the CPU works on one while the GPU works on the other.
inline constexpr std::size_t kReadSlots = 2;
template <typename T>
using EachSlot = std::array<T, kReadSlots>;

inline constexpr std::uint64_t kMostPartPages = 8192;

// What a part may hold. A page counts once for each range that touches it.
struct PartLimits {
  std::uint64_t page_bytes;
  std::uint64_t pages;
  std::size_t files;
};

class ReadPath {
 public:
  virtual ~ReadPath() = default;

  // The CPU's share. If it throws, the slot is free again.
  virtual void prepare(std::size_t slot, const ReadPart& part) = 0;
  // The GPU's share. The stream already follows that of the part before.
  virtual void enqueue(std::size_t slot, Stream& stream, Span<std::byte> to) = 0;
  // Frees the slot, once the stream has done that work or has failed. Throws if the part failed.
  virtual void conclude(std::size_t /*slot*/) {}
  // Fills in the mode, and what else only this way knows.
  virtual void describe(ReadStats& stats) = 0;
};

// For bytes on the device that are not the file's. A change of the file takes the blame first.
[[noreturn]] void throw_differs(const Device& device, const loader::RangeReader& file,
                                std::uint64_t offset);

// `warnings` must outlive the result.
std::unique_ptr<ReadPath> new_copy_path(Device& device, const ReaderOptions& options,
                                        const PartLimits& limits, loader::Warnings& warnings);
std::unique_ptr<ReadPath> new_cufile_path(Device& device, const ReaderOptions& options,
                                          const PartLimits& limits, loader::Warnings& warnings);
std::unique_ptr<ReadPath> new_queue_path(Device& device, const ReaderOptions& options,
                                         const PartLimits& limits,
                                         std::shared_ptr<loader::Warnings> warnings);

}  // namespace tokenmill::gpu
