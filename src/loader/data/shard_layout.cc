#include "loader/data/shard_layout.h"

#include <string>

#include "base/bytes.h"
#include "base/quoting.h"
#include "formats/shards/llmc.h"
#include "formats/shards/shard_kind.h"

namespace tokenmill::loader {
namespace {

TokenType megatron_type(char code, const RangeReader& index) {
  switch (code) {
    case 1:
      return TokenType::kUint8;
    case 2:
      return TokenType::kInt8;
    case 3:
      return TokenType::kInt16;
    case 4:
      return TokenType::kInt32;
    case 5:
      return TokenType::kInt64;
    case 8:
      return TokenType::kUint16;
    default:
      throw file_error(index.path(), "its values (type " + std::to_string(code & 0xFF) +
                                         ") are not integers; give files of token ids");
  }
}

}  // namespace

std::uint64_t ShardLayout::header_bytes() const { return is_llmc() ? kLlmcShard.header_bytes : 0; }

ShardLayout megatron_layout(const RangeReader& index, std::uint64_t bin_bytes) {
  std::string header(kIdxHeaderBytes, '\0');
  if (index.size() >= header.size()) index.read_at(0, header);
  if (!header.starts_with(std::string_view("MMIDIDX\0\0\1\0\0\0\0\0\0\0", 17))) {
    throw file_error(index.path(),
                     "it doesn't start as a Megatron index (MMIDIDX, version 1) does; restore it");
  }
  ShardLayout layout{.division = Division::kBoundaries, .type = megatron_type(header[17], index)};
  layout.sequences = number_at<std::uint64_t>(header, 18);
  const auto boundaries = number_at<std::uint64_t>(header, 26);
  const std::uint64_t rest = index.size() - kIdxHeaderBytes;
  if (layout.sequences > rest / 12 || boundaries == 0 || boundaries > rest / 8 ||
      rest != (12 * layout.sequences) + (8 * boundaries)) {
    throw file_error(index.path(),
                     "its size doesn't match its header, so it is cut short, damaged or "
                     "multimodal; restore it");
  }
  layout.documents = boundaries - 1;
  layout.tokens = bin_bytes / layout.token_bytes();

  std::uint32_t last_length = 0;
  std::uint64_t last_offset = 0;
  if (layout.sequences != 0) {
    index.read_values(kIdxHeaderBytes + (4 * layout.sequences) - 4, std::span(&last_length, 1));
    index.read_values(kIdxHeaderBytes + (12 * layout.sequences) - 8, std::span(&last_offset, 1));
  }
  if (last_offset > bin_bytes || bin_bytes - last_offset != last_length * layout.token_bytes() ||
      bin_bytes % layout.token_bytes() != 0 || (layout.documents == 0 && bin_bytes != 0)) {
    throw file_error(index.path(), "it doesn't match the " + std::to_string(bin_bytes) +
                                       " bytes of its .bin; restore the two");
  }
  return layout;
}

std::optional<ShardLayout> llmc_layout(const RangeReader& bin) {
  std::string header(12, '\0');
  if (bin.size() < kLlmcShard.header_bytes) return std::nullopt;
  bin.read_at(0, header);
  for (const TokenType type : {TokenType::kUint16, TokenType::kInt32}) {
    const ShardLayout layout{
        .division = Division::kMarker, .type = type, .tokens = number_at<std::uint32_t>(header, 8)};
    if (!llmc_header(layout.token_bytes(), layout.tokens).starts_with(header)) continue;
    if (bin.size() != layout.header_bytes() + (layout.tokens * layout.token_bytes())) {
      throw file_error(bin.path(), "its size doesn't match the " + std::to_string(layout.tokens) +
                                       " tokens that its header counts; restore it");
    }
    return layout;
  }
  return std::nullopt;
}

}  // namespace tokenmill::loader
