// Every instruction set against scalar code, and tiny windows and caches against the usual ones.
// The first four bytes choose a pattern, a window, a tokenizer and options; the rest is the text.

#include <algorithm>
#include <filesystem>
#include <set>

#include "atom_tokenizers.h"
#include "base/read_file.h"
#include "base/utf8.h"
#include "fuzz.h"
#include "kernel_results.h"
#include "splitting.h"
#include "tokenizer/native_model.h"
#include "tokenizer/split/pattern_splitter.h"

namespace tokenmill {
namespace {

// A byte that is not part of a character becomes an atom, so that mutations make telling text.
std::string text_of(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    const std::string_view character = bytes.substr(0, utf8::length(bytes[0]));
    const bool valid = utf8::is_ascii(bytes[0]) || utf8::is_valid(character);
    text += valid ? character : kAtoms[static_cast<std::uint8_t>(bytes[0]) % kAtoms.size()];
    bytes.remove_prefix(valid ? character.size() : 1);
  }
  return text;
}

// The encoders last from one input to the next, so that their caches fill and overflow.
struct Subject {
  explicit Subject(const std::string& json) {
    EncoderTuning tuning{.kernels = &simd::named("scalar")};
    model = load_native_model({"fuzzed", json, ""}, tuning);
    reference = model->new_encoder();
    for (const simd::Kernels* set : simd::available()) {
      for (const std::size_t window : {5, 150}) {
        tuning = {.kernels = set, .window_bytes = window, .cache_bytes = 4096};
        tuned.push_back(model->new_tuned_encoder(tuning));
      }
    }
  }

  std::shared_ptr<const NativeModel> model;
  std::unique_ptr<Encoder> reference;
  std::vector<std::unique_ptr<Encoder>> tuned;
};

// Each family, and each tokenizer that fuzz_tokenizer_json starts from.
std::vector<Subject> load_subjects() {
  using enum Pattern::Family;
  using namespace atom_tokenizers;
  std::vector<Subject> subjects;
  try {
    for (const std::string& json : {byte_level({kGpt2}, false), byte_level({kCl100k, 1}, true),
                                    byte_level({kO200k, 3}, false), sentencepiece_bpe(false),
                                    sentencepiece_bpe(true), unigram(), wordpiece()}) {
      subjects.emplace_back(json);
    }
    const std::filesystem::directory_iterator seeds(TOKENMILL_TOKENIZER_SEEDS);
    for (const auto& path : std::set<std::filesystem::path>(begin(seeds), end(seeds))) {
      subjects.emplace_back(read_file(path));
    }
  } catch (const Error& error) {
    require(false, error.what());
  }
  return subjects;
}

std::vector<TokenId> encoded(Encoder& encoder, std::string_view text, bool parse_special) {
  Buffer<TokenId> ids;
  std::vector<std::uint64_t> ends;
  encoder.encode({&text, 1}, {false, parse_special}, std::nullopt, ids, ends);
  return {ids.begin(), ids.end()};
}

void check_encoders(const Subject& subject, std::string_view text, bool parse_special) {
  const std::vector<TokenId> expected = encoded(*subject.reference, text, parse_special);
  for (const auto& encoder : subject.tuned) {
    require(encoded(*encoder, text, parse_special) == expected, "tuning changes no id");
  }
  const MarkedText marked{text, {}, parse_special};
  Buffer<TokenId> ids;
  Buffer<ByteRange> ranges;
  std::vector<std::uint64_t> ends;
  subject.tuned.back()->encode_located({&marked, 1}, ids, ranges, ends);
  require(std::ranges::equal(ids, expected), "locating changes no id");
  require(ranges.size() == ids.size(), "each id has a range");
  for (const ByteRange range : ranges) {
    require(range.begin <= range.end && range.end <= text.size(), "ranges lie in the text");
  }
}

void check_byte_kernels(const simd::Kernels& set, std::string_view bytes) {
  const simd::Kernels& scalar = simd::named("scalar");
  if (&set == &scalar) return;
  require(unescaped(set, bytes) == unescaped(scalar, bytes), "unescape_json agrees");
  require(folded(set, bytes) == folded(scalar, bytes), "fold_ascii agrees");
  require(edges(set, bytes) == edges(scalar, bytes), "word_edges agrees");
  bytes = bytes.substr(0, 600);  // This takes quadratic time.
  require(minima(set, bytes) == minima(scalar, bytes), "lower_minima agrees");
}

}  // namespace

void fuzz(std::string_view input) {
  static const std::vector<Subject> subjects = load_subjects();
  if (input.size() < 4) return;
  const auto choice = [input](std::size_t i) { return static_cast<std::uint8_t>(input[i]); };
  const std::string_view bytes = input.substr(4);
  const std::string text = text_of(bytes);

  const Pattern& pattern = kPatterns[choice(0) % kPatterns.size()];
  const std::vector<std::string> expected = matched_one_by_one(pattern, text);
  for (const simd::Kernels* set : simd::available()) {
    check_byte_kernels(*set, bytes);
    for (const std::size_t window : {std::size_t{1} + choice(1), text.size() + 1}) {
      PatternSplitter splitter(pattern, *set, window);
      require(split_whole(splitter, text) == expected, "the pieces are the scalar matcher's");
    }
  }
  check_encoders(subjects[choice(2) % subjects.size()], text, choice(3) % 2 == 0);
}

}  // namespace tokenmill
