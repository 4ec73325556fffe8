#include "gpu/bpe/gpu_encoder.h"

#include <algorithm>

#include "tokenizer/end_of_text.h"
#include "tokenizer/split/scalar_matcher.h"
#include "unicode/nfc.h"

namespace tokenmill::gpu {
namespace {

// Calls are checked until so much of their text has been on the device.
constexpr std::uint64_t kCheckedBytes = std::uint64_t{64} << 10;

// The CPU sees little of the text, so a large cache would stay empty.
EncoderTuning small_tuning() { return {.cache_bytes = std::size_t{1} << 20}; }

}  // namespace

GpuEncoder::Cpu::Cpu(const ByteLevelParts& parts)
    : splitter(make_splitter(parts.split->steps, simd::active(), small_tuning().window_bytes)),
      merger(*parts.bpe),
      pieces(merger, parts.model->info().vocab_size, small_tuning().cache_bytes) {}

GpuEncoder::GpuEncoder(GpuTokenizer& tokenizer, std::size_t round_bytes)
    : tokenizer_(&tokenizer),
      parts_(tokenizer.parts_),
      cuts_(tokenizer.tables_.pattern(), char_classes_for(tokenizer.tables_.pattern())),
      round_(tokenizer.tables_, round_bytes) {}

void GpuEncoder::encode(std::span<const std::string_view> texts, const EncodeOptions& options,
                        std::optional<TokenId> eos, Buffer<TokenId>& ids,
                        std::vector<std::uint64_t>& offsets) {
  const std::size_t first_id = ids.size();
  output_ = {&ids, &offsets, eos, first_id};
  plain_bytes_ = cpu_bytes_ = 0;
  for (const std::string_view text : texts) add_text(text, options);
  finish_round();
  if (checked_bytes_ < kCheckedBytes) {
    check(texts, options, first_id);
    checked_bytes_ += plain_bytes_ - cpu_bytes_;
  }
  tokenizer_->bytes_on_device_ += plain_bytes_ - cpu_bytes_;
  tokenizer_->bytes_left_to_cpu_ += cpu_bytes_;
}

void GpuEncoder::add_text(std::string_view text, const EncodeOptions& options) {
  const NativeModel& model = *parts_.model;
  const bool parse_special = options.parse_special_tokens;
  const auto add_token = [this](TokenId id) { script_.push_back({Step::Kind::kToken, id}); };
  const auto add_raw = [&](std::string_view raw) {
    model.normalized_tokens().split(
        parts_.nfc ? unicode::to_nfc(raw, normalized_) : raw, parse_special,
        [this](std::string_view plain) { add_plain(plain); }, add_token);
  };
  if (options.add_special_tokens) std::ranges::for_each(model.info().prefix, add_token);
  model.raw_tokens().split(text, parse_special, add_raw, add_token);
  if (options.add_special_tokens) std::ranges::for_each(model.info().suffix, add_token);
  script_.push_back({Step::Kind::kEndOfText});
}

void GpuEncoder::add_plain(std::string_view plain) {
  if (parts_.split->add_prefix_space && plain[0] != ' ')
    plain = prefixed_.assign(1, ' ').append(plain);
  plain_bytes_ += plain.size();
  while (plain.size() > round_.room()) {
    std::size_t cut = round_.room();
    while (cut != 0 && !cuts_.is_before(&plain[cut])) --cut;
    const bool fits_no_round = cut == 0 && round_.is_empty();
    add_to_round(plain.substr(0, cut));
    finish_round();
    plain.remove_prefix(fits_no_round ? encode_stretch_on_cpu(plain) : cut);
  }
  add_to_round(plain);
}

void GpuEncoder::add_to_round(std::string_view plain) {
  if (plain.empty()) return;
  round_.add(plain);
  script_.push_back({Step::Kind::kPlain});
}

void GpuEncoder::finish_round() {
  BpeRound::Result result = round_.run();
  Buffer<TokenId>& ids = *output_.ids;
  std::size_t taken = 0;
  for (const Step step : script_) {
    if (step.kind == Step::Kind::kToken) {
      ids.push_back(step.id);
    } else if (step.kind == Step::Kind::kPlain) {
      take_plain(result, taken);
    } else {
      end_text(output_.text_begin, output_.eos, ids, *output_.offsets);
      output_.text_begin = ids.size();
    }
  }
  script_.clear();
}

void GpuEncoder::take_plain(BpeRound::Result& result, std::size_t& taken) {
  for (;;) {
    const std::span<const std::uint32_t> stop = result.stops;
    if (stop.size() < 2 || stop[0] < taken || stop[0] > result.ids.size() ||
        stop[1] >= result.text.size()) {
      throw WrongResult("the GPU's list of where texts end is impossible");
    }
    result.stops = stop.subspan(2);
    output_.ids->append(result.ids.subspan(taken, stop[0] - taken));
    taken = stop[0];
    if (result.text[stop[1]] == kTextEnd) return;
    encode_stretch_on_cpu(result.text.substr(stop[1]));
  }
}

std::size_t GpuEncoder::encode_stretch_on_cpu(std::string_view text) {
  std::size_t size = 1;
  while (size < text.size() && !cuts_.is_before(&text[size])) ++size;
  Cpu& cpu = cpu_ ? *cpu_ : cpu_.emplace(parts_);
  for (text = text.substr(0, size); !text.empty();)
    cpu.pieces.add(cpu.splitter->next(text), *output_.ids);
  cpu.pieces.settle(*output_.ids);
  cpu_bytes_ += size;
  return size;
}

void GpuEncoder::check(std::span<const std::string_view> texts, const EncodeOptions& options,
                       std::size_t first_id) const {
  Buffer<TokenId> ids;
  std::vector<std::uint64_t> ends;
  parts_.model->new_tuned_encoder(small_tuning())->encode(texts, options, output_.eos, ids, ends);
  for (std::uint64_t& end : ends) end += first_id;
  if (!std::ranges::equal(ids, std::span(*output_.ids).subspan(first_id)) ||
      !std::ranges::equal(ends, std::span(*output_.offsets).last(texts.size()))) {
    throw WrongResult("the GPU's first tokens differ from the CPU's");
  }
}

}  // namespace tokenmill::gpu
