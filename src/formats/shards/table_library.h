#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "base/arrow_abi.h"
#include "base/staged_file.h"

namespace tokenmill {

// Turns record batches into the bytes of one Parquet or Arrow file.
class TableEncoder {
 public:
  virtual ~TableEncoder() = default;

  // Takes over both, and makes them one row group.
  virtual void write(ArrowSchema& schema, ArrowArray& rows, StagedFile& file) = 0;
  virtual void finish(StagedFile& file) = 0;
};

class TableDecoder {
 public:
  virtual ~TableDecoder() = default;

  // Fills both with the next row group, validated, or returns false. Throws Error on damage.
  virtual bool read(ArrowSchema& schema, ArrowArray& rows) = 0;
};

// pyarrow, which the Python package supplies. Any thread may use it. `format` is "parquet" or
// "arrow".
class TableLibrary {
 public:
  virtual ~TableLibrary() = default;

  [[nodiscard]] virtual std::string version() const = 0;
  [[nodiscard]] virtual std::unique_ptr<TableEncoder> encoder(std::string_view format) const = 0;
  [[nodiscard]] virtual std::unique_ptr<TableDecoder> decoder(
      std::string_view format, const std::filesystem::path& path) const = 0;
};

// `library` must last as long as the program.
void set_table_library(const TableLibrary& library);

// Throws UsageError if none was set.
const TableLibrary& table_library();

}  // namespace tokenmill
