#pragma once

#include <cstdint>
#include <optional>

#include "loader/data/range_reader.h"

namespace tokenmill::loader {

enum class TokenType : std::uint8_t { kUint8, kInt8, kUint16, kInt16, kInt32, kInt64 };

// Returns visit(a value of that type).
template <typename Visit>
auto with_token_type(TokenType type, const Visit& visit) {
  switch (type) {
    case TokenType::kUint8:
      return visit(std::uint8_t{});
    case TokenType::kInt8:
      return visit(std::int8_t{});
    case TokenType::kUint16:
      return visit(std::uint16_t{});
    case TokenType::kInt16:
      return visit(std::int16_t{});
    case TokenType::kInt32:
      return visit(std::int32_t{});
    default:
      return visit(std::int64_t{});
  }
}

// What tells a shard's documents apart.
enum class Division : std::uint8_t {
  kSequences,   // An .idx of ours, in which each sequence is a document.
  kBoundaries,  // Another tool's .idx, which groups its sequences into documents.
  kEnds,        // The .ends beside an llm.c file of ours.
  kMarker,      // A token at the start of each, in another tool's llm.c file.
};

struct ShardLayout {
  Division division = Division::kSequences;
  TokenType type = TokenType::kUint16;
  std::uint64_t tokens = 0;
  std::uint64_t sequences = 0;
  std::uint64_t documents = 0;  // 0 with Division::kMarker.

  [[nodiscard]] std::uint64_t token_bytes() const {
    return with_token_type(type, [](auto token) { return sizeof(token); });
  }
  [[nodiscard]] bool is_llmc() const {
    return division == Division::kEnds || division == Division::kMarker;
  }
  [[nodiscard]] std::uint64_t header_bytes() const;

  bool operator==(const ShardLayout&) const = default;
};

// After the header, an .idx has each sequence's length (int32), then each one's byte offset
// (int64), then the sequence numbers at document boundaries (int64).
inline constexpr std::uint64_t kIdxHeaderBytes = 34;

// These check a header against the files' sizes, and throw Error.
ShardLayout megatron_layout(const RangeReader& index, std::uint64_t bin_bytes);
// Nothing if it has no llm.c header.
std::optional<ShardLayout> llmc_layout(const RangeReader& bin);

}  // namespace tokenmill::loader
