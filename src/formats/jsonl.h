#pragma once

#include <memory>
#include <string_view>

#include "formats/byte_stream.h"
#include "formats/source.h"
#include "simd/kernels.h"

namespace tokenmill {

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

std::shared_ptr<const Parser> jsonl_parser(const ReadOptions& options,
                                           const simd::Kernels& kernels);

std::unique_ptr<Source> open_jsonl(std::unique_ptr<ByteStream> stream, const ReadOptions& options);

}  // namespace tokenmill
