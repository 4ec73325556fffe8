#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>

namespace tokenmill::loader {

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
  // Throws unless all that was read so far is what the file held on opening.
  virtual void check_unchanged() const = 0;

  template <typename T>
  void read_values(std::uint64_t offset, std::span<T> out) const {
    read_at(offset, {reinterpret_cast<char*>(out.data()), out.size_bytes()});
  }
};

// Reads with pread, since a mapping would cost a page fault for each sample of a large corpus. A
// file that has been read through is being repeated, and is then mapped for use in MappedReads.
std::unique_ptr<RangeReader> open_file(const std::filesystem::path& path);

[[noreturn]] void throw_changed(const std::filesystem::path& path);

}  // namespace tokenmill::loader
