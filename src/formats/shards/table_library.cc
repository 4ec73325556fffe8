#include "formats/shards/table_library.h"

#include <atomic>

#include "tokenmill/error.h"

namespace tokenmill {
namespace {

std::atomic<const TableLibrary*> current = nullptr;

}  // namespace

void set_table_library(const TableLibrary& library) { current = &library; }

const TableLibrary& table_library() {
  if (const TableLibrary* const library = current) return *library;
  throw UsageError(
      "parquet and arrow shards need pyarrow, which a C++ program lacks; use the tokenmill "
      "command or Python package, or another format");
}

}  // namespace tokenmill
