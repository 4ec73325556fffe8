#pragma once

#include <vector>

#include "tokenizer/native_model.h"
#include "tokenizer/pieces/piece_encoder.h"

namespace tokenmill {

// The stages that every native family runs, in the order of `tokenizers`:
//   1. cut out added tokens;
//   2. normalize each stretch between them;
//   3. cut out the added tokens that are looked for in normalized text;
//   4. split and encode each plain stretch that is left.
// No stretch is empty. `first` says that one begins where the text does.
class NativeEncoder : public Encoder {
 public:
  void encode(std::span<const std::string_view> texts, const EncodeOptions& options,
              std::optional<TokenId> eos, Buffer<TokenId>& ids,
              std::vector<std::uint64_t>& offsets) final;
  void encode_located(std::span<const MarkedText> texts, Buffer<TokenId>& ids,
                      Buffer<ByteRange>& ranges, std::vector<std::uint64_t>& offsets) final;

 protected:
  explicit NativeEncoder(const NativeModel& model) : model_(model) {}

  // The stages may leave ids unsettled in it, but for locate_plain().
  virtual PieceEncoder& pieces() = 0;

  // All four stages. A family overrides this where it can fuse them.
  virtual void encode_text(std::string_view text, bool parse_special, Buffer<TokenId>& ids);

  // `raw` itself if nothing changes. Good until the next call.
  virtual std::string_view normalize(std::string_view raw) = 0;
  // For a stretch that normalize() has just changed: the bytes of `raw` that each byte came from.
  virtual void align(std::string_view raw, std::vector<ByteRange>& origins) = 0;

  virtual void encode_plain(std::string_view plain, bool first, Buffer<TokenId>& ids) = 0;
  // The same, and appends the bytes of `plain` that each id stands for.
  virtual void locate_plain(std::string_view plain, bool first, Buffer<TokenId>& ids,
                            Buffer<ByteRange>& ranges) = 0;

 private:
  void encode_raw(std::string_view raw, bool first, bool parse_special, Buffer<TokenId>& ids);
  void locate_raw(const MarkedText& marked, std::string_view raw, Buffer<TokenId>& ids,
                  Buffer<ByteRange>& ranges);

  const NativeModel& model_;
  std::vector<ByteRange> origins_;
  std::vector<ByteRange> literal_;
};

}  // namespace tokenmill
