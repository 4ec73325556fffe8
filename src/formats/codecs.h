#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/quoting.h"
#include "formats/byte_stream.h"

namespace tokenmill {

// Reads every member, and checks each one's CRC.
std::unique_ptr<ByteStream> open_gzip(std::unique_ptr<FileStream> stored);

// Reads every frame, with windows of up to 2 GiB.
std::unique_ptr<ByteStream> open_zstd(std::unique_ptr<FileStream> stored);

// These two read every stream: parallel compressors write many.
std::unique_ptr<ByteStream> open_xz(std::unique_ptr<FileStream> stored);
std::unique_ptr<ByteStream> open_bzip2(std::unique_ptr<FileStream> stored);

inline Error damaged_stream(const FileStream& stored, std::string_view problem) {
  return file_error(stored.path(), std::string(problem) + "; download or copy the file again");
}

}  // namespace tokenmill
