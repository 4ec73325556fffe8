#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/file.h"

namespace tokenmill::loader {

struct ShareLimits {
  std::filesystem::path root = "/dev/shm";
  std::uint64_t most_bytes = std::uint64_t{512} << 20;  // And an eighth of the root at most.
  std::uint64_t spare_bytes = std::uint64_t{64} << 20;  // Of the root, left free for others.
};

// The right to make an entry. The kernel takes it back if its process dies.
class Claim {
 public:
  Claim(const std::filesystem::path& file, std::uint64_t number);
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim();

  // Doesn't wait.
  [[nodiscard]] bool take() const;

 private:
  [[nodiscard]] bool lock(short type) const;

  File file_;
  std::uint64_t number_;
};

// Files in memory that one user's jobs with the same key have in common. An entry appears whole and
// never changes, and the oldest make room for new ones. Each job holds a shared lock on the folder,
// so whoever gets an exclusive one may remove it. Any number of threads may use one. Failures throw
// Error.
class SharedFolder {
 public:
  // Also removes the folders that killed jobs have left.
  SharedFolder(std::string_view key, ShareLimits limits);
  SharedFolder(const SharedFolder&) = delete;
  SharedFolder& operator=(const SharedFolder&) = delete;
  ~SharedFolder();

  // Null if there is none. The mapping is read-only, and outlasts the entry.
  [[nodiscard]] std::shared_ptr<const MappedFile> find(const std::string& name) const;
  [[nodiscard]] std::unique_ptr<Claim> claim_for(const std::string& name) const;
  void publish(const std::string& name, std::span<const std::string_view> parts);

  // 32 hex digits that stand for any bytes.
  static std::string name_for(std::string_view identity);

 private:
  void join();
  [[nodiscard]] std::uint64_t allowance() const;
  void check_room(std::uint64_t bytes) const;
  void evict_down_to(std::uint64_t bytes) const;

  ShareLimits limits_;
  std::filesystem::path path_;
  std::unique_ptr<File> folder_;
  std::atomic<std::uint64_t> allowance_ = 0;  // As it was at the last eviction.
  std::atomic<std::uint64_t> uncounted_ = 0;  // Published since it last evicted.
};

}  // namespace tokenmill::loader
