#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "formats/shards/token_index.h"
#include "formats/sink.h"

namespace tokenmill {

// The header counts them in an int32.
inline constexpr std::uint64_t kMostLlmcTokens = (std::uint64_t{1} << 31) - 1;

// The first bytes of the .bin.
std::string llmc_header(unsigned token_bytes, std::uint64_t tokens);

// Writes STEM.bin, and STEM.ends: a u64 for each document, the count of tokens up to its end.
std::unique_ptr<Sink> llmc_sink(const Staging& staging, const std::filesystem::path& stem,
                                unsigned token_bytes);

// A view of STEM.ends.
class LlmcIndex final : public TokenIndex {
 public:
  // `path` is for messages. `bin_bytes` includes the header.
  LlmcIndex(std::filesystem::path path, std::string_view stored, unsigned token_bytes,
            std::uint64_t documents, std::uint64_t bin_bytes);

  [[nodiscard]] Extent extent(std::uint64_t document) const override;
  void check() const override;

 private:
  [[nodiscard]] std::uint64_t tokens_before(std::uint64_t document) const;

  std::filesystem::path path_;
  std::string_view stored_;
  unsigned token_bytes_;
  std::uint64_t tokens_;
};

}  // namespace tokenmill
