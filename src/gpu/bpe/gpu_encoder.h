#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gpu/bpe/cuts.h"
#include "gpu/bpe/gpu_tokenizer.h"
#include "tokenizer/bpe/bpe_merger.h"
#include "tokenizer/pieces/piece_encoder.h"

namespace tokenmill::gpu {

// Runs NativeEncoder's stages, but puts off the last: plain text joins a round, and a script says
// how to put that round's ids together with the others.
class GpuEncoder final : public DeviceEncoder {
 public:
  GpuEncoder(GpuTokenizer& tokenizer, std::size_t round_bytes);

  void encode(std::span<const std::string_view> texts, const EncodeOptions& options,
              std::optional<TokenId> eos, Buffer<TokenId>& ids,
              std::vector<std::uint64_t>& offsets) override;

 private:
  struct Step {
    enum class Kind : std::uint8_t { kToken, kPlain, kEndOfText };
    Kind kind;
    TokenId id = 0;
  };
  struct Output {
    Buffer<TokenId>* ids;
    std::vector<std::uint64_t>* offsets;
    std::optional<TokenId> eos;
    std::size_t text_begin;
  };
  // For the stretches that the device leaves.
  struct Cpu {
    explicit Cpu(const ByteLevelParts& parts);
    std::unique_ptr<Splitter> splitter;
    BpeMerger merger;
    PieceEncoder pieces;
  };

  void add_text(std::string_view text, const EncodeOptions& options);
  void add_plain(std::string_view plain);
  void add_to_round(std::string_view plain);
  void finish_round();
  void take_plain(BpeRound::Result& result, std::size_t& taken);
  // Encodes up to the first cut, and returns how many bytes that is.
  std::size_t encode_stretch_on_cpu(std::string_view text);
  void check(std::span<const std::string_view> texts, const EncodeOptions& options,
             std::size_t first_id) const;

  GpuTokenizer* tokenizer_;
  ByteLevelParts parts_;
  Cuts cuts_;
  BpeRound round_;
  std::vector<Step> script_;
  Output output_{};
  std::optional<Cpu> cpu_;
  std::string normalized_;
  std::string prefixed_;
  std::uint64_t plain_bytes_ = 0;  // These two are of the present call.
  std::uint64_t cpu_bytes_ = 0;
  std::uint64_t checked_bytes_ = 0;
};

}  // namespace tokenmill::gpu
