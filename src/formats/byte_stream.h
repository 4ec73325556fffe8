#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <utility>

#include "formats/location.h"

namespace tokenmill {

// A file's content, decompressed if need be.
class ByteStream {
 public:
  virtual ~ByteStream() = default;

  // Fills `out`, or less of it at the end of the content. Truncation and corruption throw Error.
  virtual std::size_t read(std::span<char> out) = 0;
  // How many of the stored bytes have been read.
  [[nodiscard]] virtual std::uint64_t position() const = 0;
};

// Stored bytes, as they are.
class FileStream final : public ByteStream {
 public:
  FileStream(std::filesystem::path path, std::shared_ptr<Stored> stored)
      : path_(std::move(path)), stored_(std::move(stored)) {}

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] Stored& stored() const { return *stored_; }
  // Call before reading.
  void keep_only(std::uint64_t begin, std::uint64_t end);

  std::size_t read(std::span<char> out) override;
  [[nodiscard]] std::uint64_t position() const override { return done_; }

 private:
  std::filesystem::path path_;
  std::shared_ptr<Stored> stored_;
  std::uint64_t begin_ = 0;
  std::uint64_t end_ = UINT64_MAX;
  std::uint64_t done_ = 0;
};

enum class Codec : std::uint8_t { kNone, kGzip, kZstd, kXz, kBzip2 };

// By content: a file's name says nothing reliable.
Codec detect_codec(Stored& stored);

std::unique_ptr<ByteStream> decompress(Codec codec, std::unique_ptr<FileStream> stored);

}  // namespace tokenmill
