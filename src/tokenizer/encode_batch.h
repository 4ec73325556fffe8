#pragma once

#include "tokenizer/encoder_pool.h"

namespace tokenmill {

// Tokenizer::encode_batch, on up to `workers` threads; 0 means as many as the process may use.
TokenBatch encode_batch(EncoderPool& encoders, std::span<const std::string_view> texts,
                        const EncodeOptions& options, unsigned workers);

}  // namespace tokenmill
