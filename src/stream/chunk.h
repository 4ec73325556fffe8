#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/findings.h"
#include "stream/cursor.h"
#include "stream/rows.h"

// The seam between making samples, which is nearly all of the work, and cutting batches from them.

namespace tokenmill::stream {

// One filling of the shuffle buffer, packed. It depends on the course's settings, the rank and the
// cursor that it starts at, and on nothing else: not on the batch size, the fields or the run's
// length.
struct Chunk {
  Rows rows{};  // In the order of the samples. A pair has its chosen row, then its rejected one.
  Cursor next{};
  std::vector<Finding> warnings{};

  // As flat bytes, for another process, a chunk is rows.bytes() and then this.
  [[nodiscard]] std::string trailer() const;
};

// The rows are not copied: see Rows. Throws Error if the bytes are no chunk of this course.
Chunk parse_chunk(std::string_view bytes, std::shared_ptr<const void> owner, const Course& course);

// One thread at a time may use one.
class ChunkSource {
 public:
  virtual ~ChunkSource() = default;
  // Takes any cursor, also after it has thrown. It is quickest for the `next` of its last chunk.
  virtual Chunk chunk_at(const Cursor& cursor, const Poll& poll) = 0;
};

// Reads the inputs, on the calling thread and on `threads` - 1 others. `course` must outlive it.
std::unique_ptr<ChunkSource> chunk_maker(const Course& course);

}  // namespace tokenmill::stream
