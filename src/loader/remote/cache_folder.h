#pragma once

#include <cstdint>
#include <filesystem>
#include <set>
#include <string>

#include "base/file.h"

// The folder of fetched files that a machine's processes share. They agree through locks on single
// bytes of two files, which the system lets go of when a process ends, however it ends.

namespace tokenmill::loader {

// Marks files as soon needed, for as long as it lives, so that other files are evicted first.
class Pins {
 public:
  explicit Pins(const std::filesystem::path& folder);
  Pins(const Pins&) = delete;
  Pins& operator=(const Pins&) = delete;
  ~Pins();

  // In place of those so far. The files need not be there yet.
  void set(std::set<std::string> names);
  [[nodiscard]] bool is_pinned_by_another(const std::string& name) const;

 private:
  File file_;
  std::set<std::string> names_;
};

// The right to add one file. Its locks belong to the process, so that a forked child can't keep
// them alive. A process may therefore have only one at a time.
class Admission {
 public:
  enum class Room : std::uint8_t { kNone, kFree, kTakenFromPinned };

  Admission(const std::filesystem::path& folder, std::string name);
  Admission(const Admission&) = delete;
  Admission& operator=(const Admission&) = delete;
  ~Admission();

  // If not, another process is adding the file.
  [[nodiscard]] bool is_granted() const { return is_granted_; }

  // Evicts the files that were opened longest ago until `bytes` more are within `limit`, and
  // creates partial() with that size. Evicts nothing if that wouldn't be enough.
  Room reserve(std::uint64_t bytes, std::uint64_t limit, bool may_evict_pinned);
  [[nodiscard]] std::filesystem::path partial() const;
  // Gives partial() its name.
  void finish() const;

 private:
  void lock_room() const;

  std::filesystem::path folder_;
  std::string name_;
  File locks_;
  bool is_granted_;
};

}  // namespace tokenmill::loader
