#pragma once

#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "../../fuzz/splitting.h"
#include "base/quoting.h"
#include "tokenizer/bpe/reference_bpe.h"
#include "tokenizer/byte_alphabet.h"
#include "tokenizer/native_model.h"

namespace tokenmill {

// Of a few kinds of characters, with now and then a run of up to `longest_run` of one.
inline std::string random_atoms(std::mt19937& random, std::size_t most, std::size_t longest_run) {
  std::vector<std::string_view> atoms(2 + (random() % 8));
  for (std::string_view& atom : atoms) atom = kAtoms[random() % kAtoms.size()];
  std::string text;
  for (std::size_t left = 1 + (random() % most); left != 0; --left) {
    const std::string_view atom = atoms[random() % atoms.size()];
    for (std::size_t n = random() % 40 == 0 ? random() % longest_run : 0; n != 0; --n) text += atom;
    text += atom;
  }
  return text;
}

// Merges that cross the edges of pieces too, so that a wrong split changes the ids. They are partly
// shuffled, so some tokens are out of their reach, and some are listed twice.
inline BpeSpec generated_bpe(std::mt19937& random, std::string_view lacked_bytes) {
  constexpr std::size_t kMerges = 400;
  BpeSpec spec{Vocabulary(256 + kMerges), {}, false};
  Vocabulary& vocabulary = spec.vocabulary;
  const auto id_for = [&](const std::string& bytes) {
    if (vocabulary.find(bytes) == kNoToken)
      vocabulary.add(byte_alphabet::spell(bytes), vocabulary.token_count());
    return vocabulary.find(bytes);
  };
  for (int value = 0; value < 256; ++value) {
    const char byte = static_cast<char>(value);
    if (lacked_bytes.find(byte) == std::string_view::npos) id_for({byte});
  }
  while (spec.merges.size() < kMerges) {
    const ReferenceBpe so_far(spec);
    for (int i = 0; i < 10 && spec.merges.size() < kMerges; ++i) {
      const std::vector<TokenId> ids = so_far.encode(random_atoms(random, 6, 5));
      if (ids.size() < 2) continue;
      const std::size_t at = random() % (ids.size() - 1);
      const std::string joined =
          std::string(vocabulary.bytes(ids[at])).append(vocabulary.bytes(ids[at + 1]));
      spec.merges.push_back({ids[at], ids[at + 1], id_for(joined)});
    }
  }
  std::shuffle(spec.merges.begin() + (kMerges / 2), spec.merges.end(), random);
  return spec;
}

inline std::string pre_tokenizer_json(const Pattern& pattern) {
  const auto split = [](const std::string& regex) {
    return R"({"type":"Split","behavior":"Isolated","invert":false,"pattern":{"Regex":)" +
           json_quoted(regex) + "}},";
  };
  const bool is_gpt2 = pattern.family == Pattern::Family::kGpt2;
  std::string steps;
  if (pattern.family == Pattern::Family::kDeepSeek) {
    steps = split(R"(\p{N}{1,3})") + split("[\u4E00-\u9FA5\u3040-\u309F\u30A0-\u30FF]+") +
            split(R"re([!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+)re"
                  "|[^\r\n\\p{L}\\p{P}\\p{S}]?[\\p{L}\\p{M}]+| ?[\\p{P}\\p{S}]+[\r\n]*"
                  "|\\s*[\r\n]+|\\s+(?!\\S)|\\s+");
  } else if (!is_gpt2) {
    steps = split(regex_of(pattern));
  } else if (pattern.max_digits == 1) {
    steps = R"({"type":"Digits","individual_digits":true},)";
  }
  return R"({"type":"Sequence","pretokenizers":[)" + steps +
         R"({"type":"ByteLevel","add_prefix_space":false,"trim_offsets":true,"use_regex":)" +
         (is_gpt2 ? "true" : "false") + "}]}";
}

// Its one added token is <|endoftext|>.
inline std::shared_ptr<const NativeModel> generated_tokenizer(const Pattern& pattern,
                                                              bool ignore_merges, unsigned seed,
                                                              std::string_view lacked_bytes = {}) {
  std::mt19937 random(seed);
  const BpeSpec spec = generated_bpe(random, lacked_bytes);
  const auto spelled = [&spec](TokenId id) {
    return json_quoted(byte_alphabet::spell(spec.vocabulary.bytes(id)));
  };
  std::string vocabulary;
  for (TokenId id = 0; id < spec.vocabulary.id_limit(); ++id) {
    vocabulary += (id == 0 ? "" : ",") + spelled(id) + ':' + std::to_string(id);
  }
  std::string merges;
  for (const Merge& merge : spec.merges) {
    merges +=
        (merges.empty() ? "[" : ",[") + spelled(merge.left) + ',' + spelled(merge.right) + ']';
  }
  return load_native_model(
      {"generated",
       R"({"added_tokens":[{"id":)" + std::to_string(spec.vocabulary.id_limit()) +
           R"(,"content":"<|endoftext|>","special":true,"single_word":false,"lstrip":false,)"
           R"("rstrip":false,"normalized":false}],"pre_tokenizer":)" +
           pre_tokenizer_json(pattern) + R"(,"model":{"type":"BPE","ignore_merges":)" +
           (ignore_merges ? "true" : "false") + R"(,"vocab":{)" + vocabulary + R"(},"merges":[)" +
           merges + "]}}",
       ""},
      {.cache_bytes = std::size_t{64} << 10});
}

}  // namespace tokenmill
