#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/buffer.h"
#include "base/checksum.h"
#include "base/storage.h"

namespace tokenmill {

// Where files are written until they are whole: a folder on the same file system as their goal.
struct Staging {
  Storage* storage = nullptr;
  std::filesystem::path folder;
  std::string prefix{};  // Keeps apart files whose goals differ only in their folder.
  std::function<void()> before_naming{};  // May throw, to keep a file from its goal.
};

struct FileSummary {
  std::string name;  // Without its folder.
  std::uint64_t bytes = 0;
  std::string checksum;
};

// A file that has its name only once it is whole and on disk. Without commit(), it is removed.
class StagedFile {
 public:
  StagedFile(const Staging& staging, std::filesystem::path goal);
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  ~StagedFile();

  void append(std::string_view bytes);
  [[nodiscard]] std::uint64_t size() const { return size_; }

  // Makes what was appended readable, and says where.
  const std::filesystem::path& flush();
  FileSummary commit();

 private:
  void write(std::string_view bytes);

  Storage* storage_;
  std::function<void()> before_naming_;
  std::filesystem::path goal_;
  std::filesystem::path staged_;
  std::unique_ptr<WritableFile> file_;
  Buffer<char> pending_;
  Checksum checksum_;
  std::uint64_t size_ = 0;
};

FileSummary commit_file(const Staging& staging, const std::filesystem::path& goal,
                        std::string_view bytes);

}  // namespace tokenmill
