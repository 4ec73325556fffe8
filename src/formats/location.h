#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "base/file_stamp.h"

namespace tokenmill {

class Host;

// An input's bytes, open for one thread at a time.
class Stored {
 public:
  virtual ~Stored() = default;
  // Fills `out`, or less of it at the end.
  virtual std::size_t read_at(std::uint64_t offset, std::span<char> out) = 0;
};

enum class Access : std::uint8_t {
  kLocal,      // A file on this machine.
  kAnywhere,   // Reading can start at any byte.
  kFromStart,  // It can go on, or start over.
  kOnce,       // It can be opened to be examined, and then once more.
};

// Where an input is.
struct Location {
  std::filesystem::path path;  // Unless it is local, only a name that is safe to show.
  std::string found_by{};      // The URL that was asked for, if it is remote. Not to be shown.
  Access access = Access::kLocal;
  FileStamp stamp;  // Its `bytes` are 0 if they aren't known.
  std::function<std::shared_ptr<Stored>()> open;
  // Whether it is no longer what `stamp` describes.
  std::function<bool()> has_changed = [] { return false; };
  // Only for kOnce: opens it for a look at its start, before it is examined.
  std::function<std::shared_ptr<Stored>()> peek{};

  [[nodiscard]] bool can_seek() const { return access <= Access::kAnywhere; }
};

Location local_file(const std::filesystem::path& path);

// `host` may be null. Otherwise it is asked whether to stop while nothing comes.
Location standard_input(Host* host);

[[noreturn]] void fail_as_changed(const std::filesystem::path& path);

}  // namespace tokenmill
