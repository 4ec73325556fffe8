#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string_view>

#include "base/file.h"
#include "formats/sink.h"

namespace tokenmill {

// Writes STEM.bin and STEM.idx. `token_bytes` is 2 for uint16 or 4 for int32.
std::unique_ptr<Sink> megatron_sink(const Staging& staging, const std::filesystem::path& stem,
                                    unsigned token_bytes);

// Reads what that wrote. Damage throws Error, on opening or on reading the document it touches.
class MegatronReader {
 public:
  MegatronReader(const std::filesystem::path& stem, unsigned token_bytes, std::uint64_t documents);

  // The document's tokens as stored, aligned for their type.
  [[nodiscard]] std::string_view document(std::uint64_t index) const;

 private:
  std::filesystem::path index_path_;
  MappedFile tokens_;
  MappedFile index_;
  unsigned token_bytes_;
  std::uint64_t documents_;
};

}  // namespace tokenmill
