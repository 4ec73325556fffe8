#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string_view>
#include <utility>

#include "base/batch.h"
#include "base/file.h"
#include "formats/shards/arrow_type.h"

namespace tokenmill {

// Reads a shard's documents in order, in bounded memory. Damage throws an Error that names the
// file.
class ShardReader {
 public:
  // About how much a batch holds.
  static constexpr std::size_t kBatchBytes = std::size_t{1} << 20;

  virtual ~ShardReader() = default;

  // Fills a cleared batch's rows, its tokens and marks if the shard has them, and in a format of
  // records its `records`, less the TokenColumns. Leaves it empty at the end.
  virtual void read(Batch& batch) = 0;
  // After a read(): the shard's other columns, or null if the format declares none.
  [[nodiscard]] virtual const ArrowType* columns() const { return nullptr; }
};

// A file, read from its start. Not mapped: a bad sector would then be a crash.
class ForwardFile {
 public:
  explicit ForwardFile(std::filesystem::path path) : file_(std::move(path)), left_(file_.size()) {}

  [[nodiscard]] const std::filesystem::path& path() const { return file_.path(); }
  [[nodiscard]] std::uint64_t left() const { return left_; }

  // The next `count` bytes, or fewer at the end. Valid until the next peek() or take().
  std::string_view peek(std::uint64_t count);
  std::string_view take(std::uint64_t count);

 private:
  File file_;
  std::uint64_t left_;      // Not yet taken.
  std::uint64_t read_ = 0;  // From the file.
  Buffer<char> buffer_;
  std::size_t at_ = 0;
};

}  // namespace tokenmill
