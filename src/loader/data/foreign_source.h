#pragma once

#include "loader/data/source.h"

namespace tokenmill::loader {

// Megatron or llm.c files that have no manifest, so that each one's header has to be read.
Source foreign_source(const LoaderSource& given, const LoaderOptions& options);

}  // namespace tokenmill::loader
