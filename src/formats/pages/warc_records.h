#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

#include "formats/source.h"

// FastWARC passes over a record that is cut short or longer than it says, so we find them
// ourselves.
namespace tokenmill {

struct WarcRecord {
  // With no blank line in `stored`, it is all header.
  explicit WarcRecord(std::string_view stored);

  // `name` is in lower case. Empty if there is no such field.
  [[nodiscard]] std::string_view field(std::string_view name) const;

  std::string_view header;  // Through the blank line.
  std::string_view block;
};

// Leaves a Frame for each record, as a framed source does.
std::unique_ptr<Source> warc_source(std::filesystem::path path, std::unique_ptr<ByteStream> stream,
                                    std::shared_ptr<const Parser> parser,
                                    const ReadOptions& options);

}  // namespace tokenmill
