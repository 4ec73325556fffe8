#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "base/shared_text.h"
#include "tokenmill/tokenizer.h"

namespace tokenmill {

// A text in which every added token is parsed, but for those that overlap a literal range.
struct MarkedText {
  std::string_view text;
  std::span<const ByteRange> literal;  // In order.
  bool parse_special = true;           // If not, special tokens are text everywhere.
};

// One thread's means of encoding: it owns the caches and scratch space. The model must outlive it.
class Encoder {
 public:
  virtual ~Encoder() = default;

  // Appends each text's ids to `ids`, and then ids.size() to `offsets`. With `eos`, each text ends
  // in that id, which is added unless it is already last. Texts are valid UTF-8, with no padding.
  virtual void encode(std::span<const std::string_view> texts, const EncodeOptions& options,
                      std::optional<TokenId> eos, Buffer<TokenId>& ids,
                      std::vector<std::uint64_t>& offsets) = 0;
  // The same with nothing put around a text. `ranges` gets the bytes of its text that each id
  // stands for.
  virtual void encode_located(std::span<const MarkedText> texts, Buffer<TokenId>& ids,
                              Buffer<ByteRange>& ranges, std::vector<std::uint64_t>& offsets) = 0;
};

// What a tokenizer was loaded from.
struct TokenizerFiles {
  std::string name;             // A hub id, "bytes", or a path's last part: never a whole path.
  SharedText json;              // tokenizer.json. "bytes" has one too.
  std::string config;           // tokenizer_config.json, or empty.
  std::string chat_template{};  // chat_template.jinja, or empty.
};

// A post-processor that takes white space off both ends of each token's offsets.
struct OffsetTrim {
  bool add_prefix_space = false;
};

struct TokenizerInfo {
  TokenizerFiles files;
  // 32 hex digits that depend only on which token each id stands for.
  std::string fingerprint;
  // The largest id plus one.
  std::size_t vocab_size = 0;
  // What the post-processor puts around a text.
  std::vector<TokenId> prefix;
  std::vector<TokenId> suffix;
  std::vector<OffsetTrim> offset_trims;
};

// A loaded tokenizer: immutable, and shared by all threads.
class TokenizerModel {
 public:
  virtual ~TokenizerModel() = default;

  [[nodiscard]] virtual const TokenizerInfo& info() const = 0;
  [[nodiscard]] virtual std::unique_ptr<Encoder> new_encoder() const = 0;
  [[nodiscard]] virtual std::string decode(std::span<const TokenId> ids,
                                           bool skip_special_tokens) const = 0;
  [[nodiscard]] virtual std::optional<TokenId> token_to_id(std::string_view token) const = 0;
  [[nodiscard]] virtual std::optional<std::string> id_to_token(TokenId id) const = 0;
};

}  // namespace tokenmill
