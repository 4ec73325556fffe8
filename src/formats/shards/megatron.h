#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string_view>

#include "formats/shards/token_index.h"
#include "formats/sink.h"

namespace tokenmill {

// Writes STEM.bin and STEM.idx. `token_bytes` is 2 for uint16 or 4 for int32.
std::unique_ptr<Sink> megatron_sink(const Staging& staging, const std::filesystem::path& stem,
                                    unsigned token_bytes);

// A view of STEM.idx.
class MegatronIndex final : public TokenIndex {
 public:
  // `path` is for messages.
  MegatronIndex(std::filesystem::path path, std::string_view stored, unsigned token_bytes,
                std::uint64_t documents, std::uint64_t bin_bytes);

  [[nodiscard]] Extent extent(std::uint64_t document) const override;
  // Also reads the entries that only Megatron uses.
  void check() const override;

 private:
  [[nodiscard]] std::uint64_t offset(std::uint64_t document) const;

  std::filesystem::path path_;
  std::string_view stored_;
  unsigned token_bytes_;
  std::uint64_t documents_;
  std::uint64_t bin_bytes_;
};

}  // namespace tokenmill
