#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>
#include <vector>

#include "base/batch.h"
#include "base/file.h"
#include "base/staged_file.h"

namespace tokenmill {

// Writes STEM.origins and, for a run with an id field, STEM.ids. See docs/output-folder.md.
class OriginsWriter {
 public:
  OriginsWriter(const Staging& staging, const std::filesystem::path& stem, bool with_ids);

  // As Sink::write, for a batch that follows `lines_before` lines of input number `input`.
  void write(const Batch& batch, std::size_t begin, std::size_t end, std::uint64_t input,
             std::uint64_t lines_before);
  void commit(std::vector<FileSummary>& files);

 private:
  StagedFile origins_;
  std::optional<StagedFile> ids_;
};

struct StoredOrigin {
  std::uint64_t input = 0;
  std::uint64_t line = 0;  // From 1, in the part of the input that the shard's task read.
  std::string_view id;
};

// Damage throws Error, on opening or on reading the document it touches.
class OriginsReader {
 public:
  OriginsReader(const std::filesystem::path& stem, bool with_ids, std::uint64_t documents,
                std::uint64_t inputs);

  [[nodiscard]] StoredOrigin origin(std::uint64_t index) const;

 private:
  std::filesystem::path path_;
  MappedFile origins_;
  std::optional<MappedFile> ids_;
  std::uint64_t inputs_;
};

}  // namespace tokenmill
