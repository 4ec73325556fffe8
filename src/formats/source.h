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
};

struct ReadOptions {
  std::string text_field = "text";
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

  [[nodiscard]] bool wants_other_fields() const { return all_fields || !other_fields.empty(); }
};

struct Decoding;

struct InputFile {
  std::filesystem::path path;
  std::uint64_t bytes = 0;
  Codec codec = Codec::kNone;
  std::string_view format = "jsonl";  // As --input-format names it.
  bool by_lines = true;               // Each stored line can be read without those before it.
  bool read_once = false;             // Standard input or an iterable: it can't be opened again.
  std::shared_ptr<const Decoding> decoding =
      nullptr;  // What examine_input() left for open_source().

  // Whether reading can start in the middle.
  [[nodiscard]] bool divisible() const { return codec == Codec::kNone && by_lines; }
};

// Looks at the start of a file. Throws Error unless it is in a format that can be read, and
// UsageError for an option that makes no sense.
InputFile examine_input(const std::filesystem::path& path, const ReadOptions& options);

// The records that start at a stored byte from `begin` up to `end`.
std::unique_ptr<Source> open_source(const InputFile& input, std::uint64_t begin, std::uint64_t end,
                                    const ReadOptions& options);

}  // namespace tokenmill
