#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/batch.h"
#include "formats/byte_stream.h"

namespace tokenmill {

// Turns a batch's raw records into rows and rejects. Many threads use one Parser at once.
class Parser {
 public:
  virtual ~Parser() = default;
  virtual void parse(Batch& batch) const = 0;
};

// Reads part of an input. Only one thread at a time can, so it leaves all it can to its Parser.
class Source {
 public:
  virtual ~Source() = default;

  // Fills a cleared batch, maybe with nothing. Returns whether another follows.
  virtual bool read(Batch& batch) = 0;
  // How many stored bytes have been read, for showing progress.
  [[nodiscard]] virtual std::uint64_t position() const = 0;
  [[nodiscard]] virtual std::shared_ptr<const Parser> parser() const = 0;
  // The size of what the last read() gave, for the report.
  [[nodiscard]] virtual std::size_t decoded_bytes(const Batch& batch) const {
    return batch.raw.size();
  }
};

struct ReadOptions {
  std::string text_field = "text";  // If empty, a record needs none, and its row's text is empty.
  std::string id_field;
  std::string domain_field;
  // The other fields that the output needs, by name or dotted path. A parser may give more.
  std::vector<std::string> other_fields;
  bool all_fields = false;
  std::string input_format;
  std::string encoding;
  std::string text_split;
  std::size_t batch_bytes = std::size_t{256} << 10;  // Has no effect on the output.
  std::size_t max_record_bytes = std::size_t{256} << 20;
  Host* host = nullptr;  // Null in a program without Python.

  [[nodiscard]] bool wants_other_fields() const { return all_fields || !other_fields.empty(); }
};

struct Decoding;

struct InputFile {
  std::filesystem::path path;  // As in Location.
  std::uint64_t bytes = 0;     // 0 if that isn't known.
  Codec codec = Codec::kNone;
  std::string_view format = "jsonl";  // As --input-format names it.
  bool divisible = false;             // Reading can start in the middle.
  bool read_once = false;  // Standard input or a Python object: it can't be opened again.
  std::shared_ptr<const Location> location = nullptr;
  std::shared_ptr<const Decoding> decoding = nullptr;  // What examining left for open_source().
};

// Throws UsageError for an option that makes no sense.
void check_read_options(const ReadOptions& options);

// Enough to plan by, but not to read.
InputFile unexamined_input(Location location);

// Looks at the start of a file. Throws Error unless it is in a format that can be read.
InputFile examine_input(InputFile input, const std::shared_ptr<Stored>& stored,
                        const ReadOptions& options);

// For what Host::given_input() returns. Takes no row from it.
InputFile given_input(Location location, const ReadOptions& options);

// The records that start at a stored byte from `begin` up to `end`.
std::unique_ptr<Source> open_source(const InputFile& input, std::uint64_t begin, std::uint64_t end,
                                    const ReadOptions& options);

}  // namespace tokenmill
