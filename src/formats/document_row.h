#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "base/batch.h"
#include "formats/source.h"

namespace tokenmill {

struct DocumentField {
  std::string_view name;  // In lower case.
  std::string_view value;
};

// Adds the row of a format whose records name no fields themselves. The text goes by whatever name
// --text-field has.
Row& add_document(Batch& batch, const ReadOptions& options, std::uint64_t line,
                  std::string_view text, bool text_valid,
                  std::span<const DocumentField> fields = {});

}  // namespace tokenmill
