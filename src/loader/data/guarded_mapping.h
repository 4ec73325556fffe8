#pragma once

#include <cstdint>
#include <memory>
#include <span>

namespace tokenmill::loader {

// Lets this thread copy from mappings while it lives. It does nothing if SIGBUS is blocked, or if
// another handler has replaced ours, as those of faulthandler and of DataLoader's workers may.
class MappedReads {
 public:
  MappedReads();
  MappedReads(const MappedReads&) = delete;
  MappedReads& operator=(const MappedReads&) = delete;
  ~MappedReads();

  // Whether this thread has one.
  static bool are_wanted();
  // Whether it has one, and may copy. Call it only once there is a mapping.
  static bool are_safe();
};

// A mapped file whose lost pages (it was cut short, or the disk failed) fail a copy, and don't end
// the process. The first one installs a handler of SIGBUS, which passes on what isn't its own.
class GuardedMapping {
 public:
  // Null if the system refuses, or if the process has mapped its share.
  static std::unique_ptr<GuardedMapping> of(int descriptor, std::uint64_t size);
  // One that is not part of that share, and whose faults read no more than their own page.
  static std::unique_ptr<GuardedMapping> for_random_reads(int descriptor, std::uint64_t size);

  GuardedMapping(const GuardedMapping&) = delete;
  GuardedMapping& operator=(const GuardedMapping&) = delete;
  ~GuardedMapping();

  // If false, read the file instead. It always is outside MappedReads.
  [[nodiscard]] bool copy(std::uint64_t offset, std::span<char> out) const;
  void prefetch(std::uint64_t offset, std::uint64_t size) const;

 private:
  explicit GuardedMapping(std::span<char> bytes) : bytes_(bytes) {}

  static std::unique_ptr<GuardedMapping> map(int descriptor, std::uint64_t size);

  std::span<char> bytes_;
  std::uint64_t counted_bytes_ = 0;
};

}  // namespace tokenmill::loader
