#pragma once

#include <filesystem>

namespace tokenmill {

// Throws Error unless the file is a whole fastText classifier whose sizes agree. fastText checks
// none of that, and hangs or crashes on a file that was cut short.
void check_fasttext_model(const std::filesystem::path& path);

}  // namespace tokenmill
