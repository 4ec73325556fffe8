#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

#include "loader/warnings.h"
#include "tokenmill/loader.h"

namespace tokenmill::loader {

struct ReadMode {
  Io io = Io::kAuto;
  Warnings* warnings = nullptr;  // Of fall-backs. Io::kAuto and Io::kPread need none.

  // Whether a ReadQueue has many reads in flight, so that it pays to read ahead.
  [[nodiscard]] bool is_queued() const { return io == Io::kIoUring; }
  // Indexes are small and are searched, so they always go through the page cache.
  [[nodiscard]] ReadMode for_index() const { return is_queued() ? ReadMode{Io::kPread} : *this; }
};

// Every byte that the loader reads of a shard comes through here. Any number of threads may use
// one. Failures throw an Error that names the file.
class RangeReader {
 public:
  virtual ~RangeReader() = default;

  [[nodiscard]] virtual const std::filesystem::path& path() const = 0;
  // These two are as they were on opening.
  [[nodiscard]] virtual std::uint64_t size() const = 0;
  [[nodiscard]] virtual std::uint64_t modified_ns() const = 0;

  // Fills all of `out`.
  virtual void read_at(std::uint64_t offset, std::span<char> out) const = 0;
  // A hint that these bytes are read next.
  virtual void prefetch(std::uint64_t /*offset*/, std::uint64_t /*size*/) const {}
  // A hint that these bytes are read soon, which starts them on their way into the page cache.
  virtual void request(std::uint64_t /*offset*/, std::uint64_t /*size*/) const {}
  // What a ReadQueue reads from. It may have O_DIRECT.
  [[nodiscard]] virtual int queue_descriptor() const { return -1; }
  // Whether the file has lost its last name, or is a copy that was found damaged.
  [[nodiscard]] virtual bool is_removed() const { return false; }
  // Throws unless all that was read so far is what the file held on opening.
  virtual void check_unchanged() const = 0;

  template <typename T>
  void read_values(std::uint64_t offset, std::span<T> out) const {
    read_at(offset, {reinterpret_cast<char*>(out.data()), out.size_bytes()});
  }
};

// Io::kAuto reads with pread, since a mapping would cost a page fault for each sample of a large
// corpus. A file that has been read through is being repeated, and is then mapped. Io::kMmap maps
// it at once. Mappings are used only in MappedReads.
std::unique_ptr<RangeReader> open_file(const std::filesystem::path& path, ReadMode mode = {});

// The same for a copy that can be made again. Its time may change, as long as `checksum` is still
// that of its bytes. If not, `on_damage` is called before the Error is thrown.
std::unique_ptr<RangeReader> open_copy(const std::filesystem::path& path, ReadMode mode,
                                       std::string checksum, void (*on_damage)());

[[noreturn]] void throw_changed(const std::filesystem::path& path);

}  // namespace tokenmill::loader
