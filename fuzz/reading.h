#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "formats/detect.h"
#include "tokenmill/error.h"

// Reads a format from memory, for the fuzzers and the C++ tests.
namespace tokenmill {

class MemoryStream final : public ByteStream {
 public:
  explicit MemoryStream(std::string_view bytes) : bytes_(bytes) {}

  std::size_t read(std::span<char> out) override {
    const std::size_t count = bytes_.copy(out.data(), out.size(), at_);
    at_ += count;
    return count;
  }
  [[nodiscard]] std::uint64_t position() const override { return at_; }

 private:
  std::string_view bytes_;
  std::size_t at_ = 0;
};

// Each record is its line, from 1, a space, and its text or its bytes. After an error there are
// none.
struct Reading {
  std::vector<std::string> rows;
  std::vector<std::string> rejects;
  std::vector<std::string> domains;
  std::vector<std::string> records;
  std::uint64_t lines = 0;
  std::string error;

  bool operator==(const Reading&) const = default;
};

inline void append_values(const Column<char>& column, std::vector<std::string>& out) {
  for (std::size_t i = 1; i < column.offsets.size(); ++i) {
    out.emplace_back(as_text(column.slice(i - 1, i)));
  }
}

inline Reading read_all(std::string_view content, const ReadOptions& options) {
  Reading reading;
  const auto entry = [&reading](std::uint64_t line, std::string_view text) {
    return std::to_string(reading.lines + line + 1).append(" ").append(text);
  };
  try {
    const Head head{
        .path = "in", .text = content.substr(0, kHeadBytes), .whole = content.size() < kHeadBytes};
    const InputFormat& format = options.input_format.empty() ? detect_format(head, options)
                                                             : format_named(options.input_format);
    const auto source =
        format.examine(head, options).open(std::make_unique<MemoryStream>(content), options);
    Batch batch;
    for (bool more = true; more; reading.lines += batch.lines) {
      batch.clear();
      more = source->read(batch);
      source->parser()->parse(batch);
      for (std::size_t i = 0; i < batch.rows.size(); ++i) {
        reading.rows.push_back(entry(batch.rows[i].line, as_text(batch.text.slice(i, i + 1))));
      }
      append_values(batch.domains, reading.domains);
      append_values(batch.records, reading.records);
      for (const Reject& reject : batch.rejects) {
        reading.rejects.push_back(entry(reject.line, reject.record));
      }
    }
  } catch (const Error& error) {
    reading = {};
    reading.error = error.what();
  }
  return reading;
}

}  // namespace tokenmill
