#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "base/batch.h"
#include "formats/byte_stream.h"
#include "formats/source.h"

namespace tokenmill {

// Narrows a file of `size` bytes to the lines that start from byte `begin` up to `end`, so that
// ranges which tile a file share out its lines.
void keep_lines_starting_in(FileStream& stream, std::uint64_t begin, std::uint64_t end,
                            std::uint64_t size);

// Cuts a stream into batches of whole lines, without looking at each line.
class LineReader {
 public:
  LineReader(std::unique_ptr<ByteStream> stream, const ReadOptions& options);

  // As Source::read. Every line in batch.raw ends in a newline.
  bool read(Batch& batch);
  [[nodiscard]] std::uint64_t position() const { return stream_->position(); }

 private:
  void read_more(Buffer<char>& out);
  void skip_overlong_line(Batch& batch);

  std::unique_ptr<ByteStream> stream_;
  std::size_t step_;
  std::size_t max_line_;
  Buffer<char> carried_;  // Read, but not yet handed out.
  bool ended_ = false;
};

}  // namespace tokenmill
