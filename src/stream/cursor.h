#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/commit_record.h"
#include "stream/course.h"
#include "stream/rows.h"

namespace tokenmill::stream {

// How far one share of a window has been read.
struct Lane {
  std::uint64_t records = 0;  // Other ranks' too.
  bool ended = false;
  std::uint64_t text_bytes = 0;
  Tally tally{};  // Only its records and rejects.
};

// A place between two chunks: all that it takes to make the next.
struct Cursor {
  std::uint64_t lap = 0;
  std::uint64_t epoch = 0;  // In the lap.
  std::uint64_t chunk = 0;  // In the lap.
  std::uint64_t window = 0;
  std::vector<Lane> lanes{};     // Empty until the window is begun.
  Rows rest{};                   // Under Packing::kConcat, the start of the next row.
  Counts counts{};               // Of the lap.
  std::uint64_t bad_shards = 0;  // Likewise. They are those that `on_bad_file` let pass.
  std::uint64_t documents_before_epoch = 0;
};

std::string minified(const std::string& json);

// Equal cursors give equal text.
std::string to_json(const Cursor& cursor);

// Throws Error unless it is a place in this course.
Cursor parse_cursor(const std::string& json, const Course& course);

}  // namespace tokenmill::stream
