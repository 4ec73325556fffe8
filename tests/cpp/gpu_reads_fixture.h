#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <functional>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "base/scratch_folder.h"
#include "gpu/device/transfer.h"
#include "gpu/reads/device_reader.h"
#include "test_device.h"

namespace tokenmill::gpu {

using Ranges = std::vector<FileRange>;

// A file whose reads a test can watch, delay, fail or alter. Only Io::kPread comes through here.
class WatchedFile final : public loader::RangeReader {
 public:
  using AfterRead = std::function<void(std::span<char>)>;

  WatchedFile(const std::filesystem::path& path, AfterRead after_read)
      : file_(loader::open_file(path, {Io::kPread})), after_read_(std::move(after_read)) {}

  const std::filesystem::path& path() const override { return file_->path(); }
  std::uint64_t size() const override { return file_->size(); }
  std::uint64_t modified_ns() const override { return file_->modified_ns(); }
  int queue_descriptor() const override { return file_->queue_descriptor(); }
  void check_unchanged() const override { file_->check_unchanged(); }
  void read_at(std::uint64_t offset, std::span<char> out) const override {
    file_->read_at(offset, out);
    after_read_(out);
  }

 private:
  std::unique_ptr<RangeReader> file_;
  AfterRead after_read_;
};

// Files of random bytes, and reads that are compared with them.
class GpuReadsFixture : public testing::Test {
 protected:
  static constexpr std::uint8_t kUntouched = 0xEE;

  // Small enough for the edges to be met often.
  GpuReadsFixture() {
    options.part_bytes = 64 << 10;
    options.page_bytes = 512;
    options.gpu_cache_bytes = 16 * 512;
    options.host_cache_bytes = 32 * 512;
  }

  [[nodiscard]] std::filesystem::path path_of(std::size_t file) const {
    return folder.path() / ("file" + std::to_string(file));
  }

  void write_file(std::size_t file, std::size_t bytes) {
    contents.resize(std::max(contents.size(), file + 1));
    contents[file].resize(bytes);
    for (char& byte : contents[file]) byte = static_cast<char>(random());
    std::ofstream(path_of(file), std::ios::binary) << contents[file];
  }

  void add_file(std::size_t bytes, Io io = Io::kPread) {
    write_file(files.size(), bytes);
    files.push_back(loader::open_file(path_of(files.size()), {io, &warnings}));
  }

  void watch(std::size_t file, WatchedFile::AfterRead after_read) {
    options.io = Io::kPread;
    files[file] = std::make_shared<WatchedFile>(path_of(file), std::move(after_read));
  }

  void make_reader() {
    reader.reset();
    reader =
        new_device_reader(device, [this](std::uint32_t file) { return files.at(file); }, options);
  }

  // In no order, with gaps between some in the destination.
  Ranges random_ranges(std::size_t count, std::uint64_t most_bytes) {
    Ranges ranges;
    for (std::uint64_t to = 0; ranges.size() < count; to += ranges.back().bytes) {
      const auto file = static_cast<std::uint32_t>(random() % contents.size());
      const std::uint64_t size = contents[file].size();
      const std::uint64_t bytes = random() % (std::min(size, most_bytes) + 1);
      to += random() % 2 * (random() % 20);
      const std::uint64_t offset = random() % 8 == 0 ? size - bytes : random() % (size - bytes + 1);
      ranges.push_back({file, offset, bytes, to});
    }
    std::ranges::shuffle(ranges, random);
    return ranges;
  }

  static std::uint64_t room_for(const Ranges& ranges) {
    std::uint64_t end = 0;
    for (const FileRange& range : ranges) end = std::max(end, range.to + range.bytes);
    return end + 24;
  }

  [[nodiscard]] DeviceArray<std::byte> start(const Ranges& ranges, Stream& on) const {
    DeviceArray<std::byte> to(device, room_for(ranges));
    fill_bytes(on, to.span(), kUntouched);
    reader->start(on, ranges, to.span());
    return to;
  }

  [[nodiscard]] testing::AssertionResult holds(const DeviceArray<std::byte>& to,
                                               const Ranges& ranges, Stream& on) const {
    std::string expected(to.size(), static_cast<char>(kUntouched));
    for (const FileRange& range : ranges) {
      expected.replace(range.to, range.bytes, contents[range.file], range.offset, range.bytes);
    }
    const std::vector<char> found = download(device, on, to.span().as<char>());
    const auto wrong = std::ranges::mismatch(found, expected).in1;
    if (wrong == found.end()) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "byte " << wrong - found.begin() << " is wrong";
  }

  // The message of its Error, or nothing if it gave the right bytes.
  [[nodiscard]] std::string failure_of(const Ranges& ranges) const {
    const DeviceArray<std::byte> to = start(ranges, *stream);
    try {
      reader->finish();
    } catch (const Error& error) {
      return error.what();
    }
    return holds(to, ranges, *stream).message();
  }

  void read(const Ranges& ranges) const { EXPECT_EQ(failure_of(ranges), ""); }

  Device& device = test_device();
  ScratchFolder folder{""};
  std::mt19937_64 random{7};  // NOLINT(bugprone-random-generator-seed): failures must repeat.
  loader::Warnings warnings;
  std::vector<std::string> contents;
  std::vector<std::shared_ptr<const loader::RangeReader>> files;
  ReaderOptions options;
  std::unique_ptr<Stream> stream = device.new_stream();
  std::unique_ptr<DeviceReader> reader;
};

}  // namespace tokenmill::gpu
