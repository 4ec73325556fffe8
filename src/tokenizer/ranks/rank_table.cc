#include "tokenizer/ranks/rank_table.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "base/checksum.h"
#include "base/quoting.h"

namespace tokenmill {
namespace {

// Finding a token's merge takes quadratic time. The longest in a well-known file has 128 bytes.
constexpr std::size_t kMostTokenBytes = 4096;

std::string_view take_line(std::string_view& content) {
  const auto ends_line = [](char byte) { return byte == '\n' || byte == '\r'; };
  const std::string_view line(content.begin(), std::ranges::find_if(content, ends_line));
  content.remove_prefix(line.size());
  content.remove_prefix(content.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, content.size()));
  return line.substr(0, line.find_last_not_of(" \t") + 1);
}

// Returns the rank, and sets `bytes`.
std::optional<std::uint64_t> parse_line(std::string_view line, std::string& bytes) {
  const std::size_t blank = line.find(' ');
  bytes.clear();
  if (blank == std::string_view::npos || !append_base64_decoded(line.substr(0, blank), bytes) ||
      bytes.empty()) {
    return {};
  }
  std::uint64_t rank = 0;
  const auto [end, error] = std::from_chars(line.begin() + blank + 1, line.end(), rank);
  return error == std::errc{} && end == line.end() ? std::optional(rank) : std::nullopt;
}

// Merges a token's own bytes as tiktoken does, until two parts are left.
class TokenDivider {
 public:
  explicit TokenDivider(const Vocabulary& tokens) : tokens_(tokens), by_pair_(1 << 16, kNoToken) {
    for (TokenId id = 0; id < tokens.id_limit(); ++id) {
      const std::string_view bytes = tokens.bytes(id);
      if (bytes.size() == 1) by_byte_[static_cast<std::uint8_t>(bytes[0])] = id;
      if (bytes.size() == 2) by_pair_[pair_at(bytes.data())] = id;
    }
  }

  std::optional<Merge> last_merge(TokenId token) {
    const std::string_view bytes = tokens_.bytes(token);
    parts_.clear();
    for (const char& byte : bytes) {
      parts_.push_back({&byte, by_byte_[static_cast<std::uint8_t>(byte)],
                        &byte == &bytes.back() ? kNoToken : by_pair_[pair_at(&byte)]});
    }
    const auto with_next = [&](std::size_t i) {
      if (i + 1 == parts_.size()) return kNoToken;
      return tokens_.find(
          {parts_[i].begin, i + 2 < parts_.size() ? parts_[i + 2].begin : bytes.end()});
    };
    while (parts_.size() > 2) {
      const auto best = std::ranges::min_element(parts_, {}, &Part::with_next);
      if (best->with_next == kNoToken) return std::nullopt;
      const std::size_t i = best - parts_.begin();
      best->id = best->with_next;
      parts_.erase(best + 1);
      if (parts_.size() == 2) break;
      parts_[i].with_next = with_next(i);
      if (i != 0) parts_[i - 1].with_next = with_next(i - 1);
    }
    return Merge{parts_[0].id, parts_[1].id, token};
  }

 private:
  struct Part {
    const char* begin;
    TokenId id;
    TokenId with_next;  // The token that it makes with the next part.
  };

  static std::size_t pair_at(const char* bytes) {
    return static_cast<std::uint8_t>(bytes[0]) << 8 | static_cast<std::uint8_t>(bytes[1]);
  }

  const Vocabulary& tokens_;
  std::array<TokenId, 256> by_byte_{};
  std::vector<TokenId> by_pair_;
  std::vector<Part> parts_;
};

}  // namespace

bool is_rank_file(std::string_view content) {
  std::string bytes;
  content = content.substr(0, 2 * kMostTokenBytes);
  return parse_line(take_line(content), bytes).has_value();
}

RankTable read_rank_table(const std::string& file, std::string_view content) {
  Vocabulary tokens(std::ranges::count(content, ' ') + 1, Spelling::kPlain);
  Checksum checksum;
  std::string bytes;
  for (std::size_t number = 1; !content.empty(); ++number) {
    const std::string_view line = take_line(content);
    if (line.empty()) continue;
    const auto fault = [&](const std::string& what) {
      return file_error(file, "line " + std::to_string(number) + " of this tiktoken rank file " +
                                  what + "; mend it, or fetch it again");
    };
    const auto rank = parse_line(line, bytes);
    if (!rank) throw fault("is not a token in base64, a blank and a rank");
    if (bytes.size() > kMostTokenBytes) throw fault("has a token of over 4,096 bytes");
    try {
      tokens.add(bytes, *rank);
    } catch (const UnsupportedTokenizer& part) {
      throw fault(std::string("gives ") + part.what());
    }
    checksum.add(line);
    checksum.add("\n");
  }
  for (int byte = 0; byte < 256; ++byte) {
    if (tokens.find(std::string(1, static_cast<char>(byte))) != kNoToken) continue;
    throw file_error(file, "this tiktoken rank file has no token for the byte " +
                               std::to_string(byte) + "; it may be cut short, so fetch it again");
  }
  return {std::move(tokens), checksum.hex()};
}

// tiktoken joins any two neighbours that spell a token, the lowest rank first. Wherever it makes a
// token, the steps inside that token are those that it takes on the token's bytes alone. So one
// pair is all that each token needs, and more would break ties in another order.
RankMerges merges_of(const Vocabulary& tokens) {
  RankMerges found;
  found.merges.reserve(tokens.token_count());
  TokenDivider divider(tokens);
  for (TokenId token = 0; token < tokens.id_limit(); ++token) {
    if (tokens.bytes(token).size() < 2) continue;
    if (const auto merge = divider.last_merge(token)) {
      found.merges.push_back(*merge);
    } else {
      found.has_unreachable = true;
    }
  }
  return found;
}

}  // namespace tokenmill
