#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "formats/document_row.h"
#include "formats/host.h"
#include "formats/input_format.h"

namespace tokenmill {

// A file is one record.
extern const InputFormat kHtmlFormat;
extern const InputFormat kPdfFormat;

// Adds a row, with the title after `fields`, or else rejects `record`.
void add_page(Batch& batch, const ReadOptions& options, std::uint64_t line, const Page& page,
              std::string_view record, std::vector<DocumentField> fields);

}  // namespace tokenmill
