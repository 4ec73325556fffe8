#pragma once

#include "formats/shards/table_library.h"

namespace tokenmill {

// Calls tokenmill._table_files, which it imports, and pyarrow with it, on first use.
const TableLibrary& python_table_library();

}  // namespace tokenmill
