#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tokenmill/error.h"

namespace tokenmill {

using TokenId = std::uint32_t;

// The tokenizer.json may be valid, but has a part that is not implemented natively.
class UnsupportedTokenizer : public Error {
 public:
  using Error::Error;
};

// The defaults are those of Hugging Face `tokenizers`.
struct EncodeOptions {
  // Apply the post-processor, which adds BOS for Llama 3, say.
  bool add_special_tokens = true;
  // Whether a special token's spelling in the text becomes that token, or is ordinary text.
  bool parse_special_tokens = true;
};

// The ids of many texts, end to end: text i has ids[offsets[i]] up to ids[offsets[i + 1]].
struct TokenBatch {
  std::vector<TokenId> ids;
  std::vector<std::uint64_t> offsets{0};

  [[nodiscard]] std::size_t size() const { return offsets.size() - 1; }
  std::span<const TokenId> operator[](std::size_t i) const {
    return std::span(ids).subspan(offsets[i], offsets[i + 1] - offsets[i]);
  }
};

struct ByteRange {
  std::uint32_t begin = 0;
  std::uint32_t end = 0;
};

// A text's ids, and the bytes of the text that each stands for.
struct LocatedTokens {
  std::vector<TokenId> ids;
  std::vector<ByteRange> offsets;
};

class TokenizerModel;
class EncoderPool;

// Gives the same ids as Hugging Face `tokenizers`, less any stored truncation and padding.
// Copies share one loaded tokenizer, and any number of threads may use it at once.
class Tokenizer {
 public:
  // `name` is "bytes", a tokenizer.json, a folder that holds one, a tiktoken rank file, or a hub id
  // that is in the local Hugging Face cache. Throws UnsupportedTokenizer rather than give other ids
  // than `tokenizers`.
  static Tokenizer load(const std::string& name);

  // Text must be valid UTF-8, or these throw Error.
  [[nodiscard]] std::vector<TokenId> encode(std::string_view text,
                                            const EncodeOptions& options = {}) const;
  // An id that holds part of a character has all of it, and one that was added has {0, 0}.
  [[nodiscard]] LocatedTokens encode_with_offsets(std::string_view text,
                                                  const EncodeOptions& options = {}) const;
  // `workers` is a number of threads; 0 means as many as the process may use.
  [[nodiscard]] TokenBatch encode_batch(std::span<const std::string_view> texts,
                                        const EncodeOptions& options = {},
                                        unsigned workers = 0) const;

  // Unknown ids are left out, and bytes that don't form UTF-8 become U+FFFD.
  [[nodiscard]] std::string decode(std::span<const TokenId> ids,
                                   bool skip_special_tokens = true) const;

  // Tokens are spelled as in tokenizer.json.
  [[nodiscard]] std::optional<TokenId> token_to_id(std::string_view token) const;
  [[nodiscard]] std::optional<std::string> id_to_token(TokenId id) const;
  // The largest id plus one, added tokens included.
  [[nodiscard]] std::size_t vocab_size() const;

  // For tokenmill's own layers: TokenizerModel is not part of the public interface.
  explicit Tokenizer(std::shared_ptr<const TokenizerModel> model);
  [[nodiscard]] const TokenizerModel& model() const { return *model_; }

 private:
  std::shared_ptr<const TokenizerModel> model_;
  std::shared_ptr<EncoderPool> encoders_;
};

}  // namespace tokenmill
