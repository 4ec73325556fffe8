#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "base/batch.h"
#include "base/file.h"
#include "base/staged_file.h"

namespace tokenmill {

struct StoredOrigin {
  std::uint64_t input = 0;
  std::uint64_t line = 0;  // From 1, in the part of the input that the shard's task read.
  std::string_view id;
};

// Writes STEM.origins and, for a run with an id field, STEM.ids. See docs/output-folder.md.
class OriginsWriter {
 public:
  OriginsWriter(const Staging& staging, const std::filesystem::path& stem, bool with_ids);

  // As Sink::write, for a batch that follows `lines_before` lines of input number `input`.
  void write(const Batch& batch, std::size_t begin, std::size_t end, std::uint64_t input,
             std::uint64_t lines_before);
  void add(const StoredOrigin& origin);
  void commit(std::vector<FileSummary>& files);

 private:
  StagedFile origins_;
  std::optional<StagedFile> ids_;
};

// A view of a shard's origins and ids. Damage throws Error, on opening or on reading the document
// that it touches.
class OriginsTable {
 public:
  // `path` is for messages.
  OriginsTable(std::filesystem::path path, std::string_view origins, std::string_view ids,
               std::uint64_t documents, std::uint64_t inputs);

  [[nodiscard]] StoredOrigin origin(std::uint64_t index) const;
  // Reads every entry. Returns how many documents each input gave.
  [[nodiscard]] std::map<std::uint64_t, std::uint64_t> check(bool in_input_order = true) const;

 private:
  std::filesystem::path path_;
  std::string_view origins_;
  std::string_view ids_;
  std::uint64_t inputs_;
};

// Maps what OriginsWriter wrote.
class OriginsReader {
 public:
  OriginsReader(const std::filesystem::path& stem, bool with_ids, std::uint64_t documents,
                std::uint64_t inputs);

  [[nodiscard]] const OriginsTable& table() const { return table_; }

 private:
  MappedFile origins_;
  std::unique_ptr<MappedFile> ids_;
  OriginsTable table_;
};

}  // namespace tokenmill
