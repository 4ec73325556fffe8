#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "formats/byte_stream.h"

namespace tokenmill {

inline constexpr std::string_view kUtf8 = "UTF-8";

// iconv's name for a value of --encoding. Throws UsageError if it has none.
std::string iconv_name(std::string_view name);

// Empty if the bytes don't start with a byte order mark.
std::string_view encoding_by_mark(std::string_view bytes);

// What can't be decoded becomes an invalid byte, which the parser repairs and counts as it does
// any other. A byte order mark is converted like any character.
std::unique_ptr<ByteStream> to_utf8(std::unique_ptr<ByteStream> stream, std::string_view encoding);

// Throws Error if a file's first bytes, `stored`, which decode to `text`, are plainly not in the
// `declared` encoding. That is empty if none was declared.
void check_encoding(const std::filesystem::path& path, std::string_view stored,
                    std::string_view text, std::string_view declared);

}  // namespace tokenmill
