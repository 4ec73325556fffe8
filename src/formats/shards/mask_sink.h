#pragma once

#include <filesystem>
#include <memory>

#include "formats/sink.h"

namespace tokenmill {

// Writes STEM.mask beside the files of `tokens`, the sink of a flat format.
std::unique_ptr<Sink> with_mask(std::unique_ptr<Sink> tokens, const Staging& staging,
                                const std::filesystem::path& stem);

}  // namespace tokenmill
