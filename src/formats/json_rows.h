#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/batch.h"
#include "formats/json_record.h"
#include "formats/source.h"

namespace tokenmill {

// Makes rows and rejects of the JSON records in one batch's raw bytes.
class JsonRows {
 public:
  // `terminator` is as for JsonRecordScanner. Uses the room past the end of batch.scratch.
  JsonRows(Batch& batch, const ReadOptions& options, const simd::Kernels& kernels, char terminator);

  // Adds a row and returns the record's terminator, or returns null if it gives no text.
  const char* add(const char* record, std::uint64_t line);
  // Follows an add() that returned null. `stored` is the record with whatever led up to it.
  void reject(std::string_view stored, std::uint64_t line);

 private:
  bool end_field(Column<char>& column, const JsonField& field) const;

  Batch* batch_;
  JsonRecordScanner scanner_;
  bool valid_utf8_;
  bool keep_records_;
  const char* record_ = nullptr;
  bool sound_ = false;
};

}  // namespace tokenmill
