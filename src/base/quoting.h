#pragma once

#include <cerrno>
#include <filesystem>
#include <string>
#include <string_view>

#include "tokenmill/error.h"

namespace tokenmill {

// Valid UTF-8 that can't drive a terminal: control characters and stray bytes become \xNN.
std::string printable(std::string_view bytes);

// A JSON string, quotes included. Invalid UTF-8 becomes U+FFFD.
std::string json_quoted(std::string_view bytes);

std::string base64(std::string_view bytes);
// False if `text` is not padded base64.
bool append_base64_decoded(std::string_view text, std::string& out);

// "PATH: problem"
Error file_error(const std::filesystem::path& path, std::string_view problem);

// The same, with the fix for a file that tokenmill wrote.
Error damaged(const std::filesystem::path& path, std::string_view problem);

// A failure that a file's content is not to blame for.
struct SystemError : Error {
  explicit SystemError(const Error& error) : Error(error) {}
};

// "PATH: cannot ACTION: what the system says"
SystemError system_failure(const std::filesystem::path& path, std::string_view action,
                           int code = errno);

}  // namespace tokenmill
