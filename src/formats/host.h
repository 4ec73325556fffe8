#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/arrow_abi.h"
#include "base/quoting.h"
#include "formats/location.h"

namespace tokenmill {

// A Parquet or Arrow file, after decompression.
struct TableFile {
  std::filesystem::path path;
  std::string_view format;
  Access access = Access::kLocal;
  std::uint64_t bytes = 0;  // Only if it can seek.
  std::shared_ptr<Stored> stored;
};

// A column, as the names that lead to it through structs.
using ColumnPath = std::vector<std::string>;

class TableReader {
 public:
  virtual ~TableReader() = default;

  // Of all columns, as a struct.
  virtual void export_schema(ArrowSchema* out) = 0;
  // The byte that each row group counts as starting at, in order. Only of a table that can be
  // divided.
  virtual std::vector<std::uint64_t> group_starts() = 0;
  // Reads at least `columns`, or all, from the row groups that start at a byte from `begin` up to
  // `end`. A table that can't be divided is read whole.
  virtual void start(const std::optional<std::vector<ColumnPath>>& columns, std::uint64_t begin,
                     std::uint64_t end) = 0;
  // Returns false at the end. `schema` may be null. The array's buffers are large enough for its
  // length and its last offset; what lies in them is unchecked.
  virtual bool next(ArrowSchema* schema, ArrowArray* array) = 0;
  // About how many stored bytes the arrays so far stand for.
  [[nodiscard]] virtual std::uint64_t position() const = 0;
};

// What was made of a web page or a PDF.
struct Page {
  std::string text;  // Valid UTF-8, as is the title.
  std::string title;
  std::string dropped;  // Why it has no text, if it is sound.
  std::string problem;  // Why it can't be read.
  bool repaired = false;
};

struct RemoteFile {
  Location location;
  std::string url;     // Tells files apart. Not to be shown.
  std::string inside;  // Its path in a folder that was asked for; empty if it was itself.
};

// What the Python package lends to the readers. Any thread may call it. A fault of an input is
// thrown as Error, and any other failure as SystemError.
class Host {
 public:
  virtual ~Host() = default;

  // Throws if the run is being stopped. For those who wait.
  virtual void check_stop() = 0;

  // A Python object that is the run's input: rows as JSON Lines or, with no `open`, a table.
  virtual std::optional<Location> given_input() = 0;
  // Its first rows as JSON objects, which stay to be read; maybe fewer if they lack all of
  // `fields`.
  virtual std::vector<std::string> sample_given(const std::vector<std::string>& fields,
                                                std::size_t count) = 0;
  // From now on its rows need only have `fields`, if there are any.
  virtual void narrow_given(const std::vector<std::string>& fields) = 0;
  virtual std::unique_ptr<TableReader> open_given_table() = 0;

  // The files that a URL stands for, which may be a folder's or a glob.
  virtual std::vector<RemoteFile> list(const std::string& url) = 0;

  virtual std::unique_ptr<TableReader> open_table(const TableFile& file) = 0;

  // Fails unless what extract() needs for `kind` is installed, and adds that to libraries().
  virtual void require(const std::filesystem::path& path, std::string_view kind) = 0;
  // `kind` is "html", "pdf" or "http" (a response). `encoding` is for a page that declares none.
  virtual Page extract(const std::filesystem::path& path, std::string_view kind,
                       std::string_view content, std::string_view encoding) = 0;
  // With their versions.
  virtual std::string libraries() = 0;
};

// For what only the host can read.
inline Host& host_for(Host* host, const std::filesystem::path& path, std::string_view what) {
  if (host != nullptr) return *host;
  throw SystemError(file_error(path, "it is " + std::string(what) +
                                         ", which the C++ library alone can't read; use the "
                                         "tokenmill command or the Python package"));
}

}  // namespace tokenmill
