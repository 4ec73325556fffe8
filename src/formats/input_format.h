#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string_view>

#include "formats/byte_stream.h"
#include "formats/source.h"

namespace tokenmill {

inline constexpr std::size_t kHeadBytes = std::size_t{32} << 10;

// The start of a file's content: decompressed, in UTF-8, less its byte order mark.
struct Head {
  std::filesystem::path path;
  std::string_view text;
  bool whole = false;  // Nothing follows it.
};

// How surely a head is in some format. A file's name outweighs weak evidence, but not strong.
enum class Evidence : std::uint8_t { kNone, kWeak, kStrong };

// How to read one file, given what its head showed.
struct Reader {
  // The stream starts where the head did or, if `by_lines`, at any line.
  std::function<std::unique_ptr<Source>(std::unique_ptr<ByteStream>, const ReadOptions&)> open;
  bool by_lines = false;
};

inline Evidence opens_with(std::string_view text, std::initializer_list<std::string_view> magics) {
  const auto opens = [text](std::string_view magic) { return text.starts_with(magic); };
  return std::ranges::any_of(magics, opens) ? Evidence::kStrong : Evidence::kNone;
}

// What a format is read from.
enum class Content : std::uint8_t {
  kText,   // A stream in UTF-8.
  kBytes,  // A stream that is only decompressed.
  kTable,  // The host's TableReader. Its Reader is empty.
};

// To add a format, define one of these in its own file and list it in detect.cc.
struct InputFormat {
  std::string_view name;        // For --input-format.
  std::string_view extensions;  // In lower case, each with a space on both sides.
  Evidence (*recognize)(const Head&, const ReadOptions&);
  // Throws Error if the head shows that the file can't be read.
  Reader (*examine)(const Head&, const ReadOptions&);
  Content content = Content::kText;
};

}  // namespace tokenmill
