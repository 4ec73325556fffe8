#pragma once

#include <string_view>

#include "base/batch.h"
#include "formats/shards/arrow_type.h"
#include "formats/shards/token_columns.h"

// TensorFlow's Example, a protocol buffer. docs/outputs.md says which field becomes what feature.

namespace tokenmill {

// `fields` is a JSON object, and `tokens` is empty if there are none.
void encode_example(TokenLists tokens, std::string_view fields, const ArrowType& columns,
                    Buffer<char>& out);

// Adds a row, as ShardReader::read(). Returns false unless it is what encode_example() writes.
bool decode_example(std::string_view example, TokenColumns tokens, Batch& batch);

}  // namespace tokenmill
