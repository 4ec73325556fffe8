#pragma once

#include <memory>

#include "formats/byte_stream.h"
#include "formats/input_format.h"
#include "simd/kernels.h"

namespace tokenmill {

// One object a line.
extern const InputFormat kJsonlFormat;

std::shared_ptr<const Parser> jsonl_parser(const ReadOptions& options,
                                           const simd::Kernels& kernels);

std::unique_ptr<Source> open_jsonl(std::unique_ptr<ByteStream> stream, const ReadOptions& options);

}  // namespace tokenmill
