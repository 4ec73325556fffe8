#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

#include "formats/source.h"
#include "tokenmill/error.h"

namespace tokenmill {

// A Framer can no longer tell where records start. The message has the cause and the fix; the
// source adds the file and the line.
class LostFraming : public Error {
 public:
  using Error::Error;
};

// Finds the records in a stream. It sees each byte once, in pieces of any size, and must answer
// the same wherever they are cut.
class Framer {
 public:
  virtual ~Framer() = default;

  // Takes what lies between records, and returns its size. A record starts at any byte left over.
  virtual std::size_t skip_gap(std::string_view /*bytes*/) { return 0; }
  // Takes more of a record. Returns where it ends, or kNotFound if it goes on.
  virtual std::size_t find_end(std::string_view bytes) = 0;
  // At the end of the stream. An open record ends there, unless this throws.
  virtual void finish(bool /*in_record*/) const {}
};

// One record's place in Batch::raw.
struct Frame {
  std::size_t begin = 0;
  std::size_t size = 0;
  std::uint64_t line = 0;  // Its first, in the batch. Always past that of the record before.
  bool overlong = false;   // It is over the limit, and this is only its start.

  [[nodiscard]] std::string_view in(const Batch& batch) const {
    return {batch.raw.data() + begin, size};
  }
};

// For the Parser of a framed source, which leaves them in batch.scratch.
std::span<const Frame> frames_of(const Batch& batch);

// For formats whose records aren't lines. It sets Batch::lines itself, taking LF, CRLF and CR as
// line ends.
std::unique_ptr<Source> framed_source(std::filesystem::path path,
                                      std::unique_ptr<ByteStream> stream,
                                      std::unique_ptr<Framer> framer,
                                      std::shared_ptr<const Parser> parser,
                                      const ReadOptions& options);

}  // namespace tokenmill
