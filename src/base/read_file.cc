#include "base/read_file.h"

#include <cerrno>
#include <fstream>
#include <system_error>

#include "tokenmill/error.h"

namespace tokenmill {

std::string read_file(const std::filesystem::path& path) {
  std::string bytes;
  read_file(path, [&bytes](std::size_t size) { return bytes.assign(size, '\0').data(); });
  return bytes;
}

void read_file(const std::filesystem::path& path,
               const std::function<char*(std::size_t)>& room_for) {
  std::error_code error;
  const auto size = std::filesystem::file_size(path, error);
  if (!error) {
    char* const bytes = room_for(size);
    std::ifstream file(path, std::ios::binary);
    if (file.read(bytes, static_cast<std::streamsize>(size))) return;
    error.assign(errno, std::generic_category());
  }
  throw Error(path.string() + ": cannot read it: " + error.message());
}

}  // namespace tokenmill
