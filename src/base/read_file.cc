#include "base/read_file.h"

#include <cerrno>
#include <fstream>
#include <system_error>

#include "tokenmill/error.h"

namespace tokenmill {

std::string read_file(const std::filesystem::path& path) {
  std::error_code error;
  const auto size = std::filesystem::file_size(path, error);
  if (!error) {
    std::string bytes(size, '\0');
    std::ifstream file(path, std::ios::binary);
    if (file.read(bytes.data(), static_cast<std::streamsize>(size))) return bytes;
    error.assign(errno, std::generic_category());
  }
  throw Error(path.string() + ": cannot read it: " + error.message());
}

}  // namespace tokenmill
