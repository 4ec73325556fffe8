#pragma once

#include <filesystem>
#include <string_view>

#include "formats/input_format.h"

namespace tokenmill {

// Recognized only to be refused, so that it isn't taken for plain text. It has no name to give to
// --input-format.
extern const InputFormat kXmlFormat;

// Throws Error if the first bytes, not yet decoded, are those of an archive or of a stand-in for
// the data.
void refuse_container(const std::filesystem::path& path, std::string_view bytes);

// Throws Error if the head isn't text. A stray NUL is borne only in a file that is `named` as text,
// by its extension or by --input-format.
void refuse_binary(const Head& head, bool named);

}  // namespace tokenmill
