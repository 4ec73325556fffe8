#pragma once

#include <random>
#include <string>
#include <vector>

#include "base/quoting.h"
#include "base/utf8.h"
#include "splitting.h"
#include "tokenizer/ranks/rank_file.h"

// A tokenizer.json of each family, with tokens that text made of kAtoms is full of.
namespace tokenmill::atom_tokenizers {

// Every byte, and the starts and ends of short runs of atoms: so also parts of characters.
inline Vocabulary byte_tokens() {
  constexpr TokenId kTokens = 3000;
  Vocabulary tokens(kTokens, Spelling::kPlain);
  const auto add = [&tokens](std::string_view bytes) {
    if (tokens.id_limit() < kTokens && tokens.find(bytes) == kNoToken) {
      tokens.add(bytes, tokens.id_limit());
    }
  };
  for (int byte = 0; byte < 256; ++byte) add(std::string(1, static_cast<char>(byte)));
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  while (tokens.id_limit() < kTokens) {
    std::string run;
    for (auto left = 1 + (random() % 3); left != 0; --left) run += kAtoms[random() % kAtoms.size()];
    const bool starts = random() % 2 == 0;
    for (std::size_t size = 2; size <= run.size(); ++size) {
      add(run.substr(starts ? 0 : run.size() - size, size));
    }
  }
  return tokens;
}

inline std::string byte_level(const Pattern& pattern, bool nfc) {
  const Vocabulary tokens = byte_tokens();
  return tokenizer_json_of("atoms", tokens, {regex_of(pattern), {{tokens.id_limit(), "<s>"}}, nfc});
}

// The tokens that are whole characters, with a blank as SentencePiece spells it, and every way to
// merge two of them.
struct CharTokens {
  CharTokens() {
    const Vocabulary tokens = byte_tokens();
    const auto spelled = [](std::string_view bytes) {
      std::string token;
      for (const char& byte : bytes) token += byte == ' ' ? kSpaceMark : std::string_view(&byte, 1);
      return token;
    };
    const auto is_token = [&tokens](std::string_view bytes) {
      return utf8::is_valid(bytes) && tokens.find(bytes) != kNoToken;
    };
    for (TokenId id = 0; id < tokens.id_limit(); ++id) {
      const std::string_view bytes = tokens.bytes(id);
      if (!is_token(bytes)) continue;
      all.push_back(spelled(bytes));
      for (std::size_t at = 1; at < bytes.size(); ++at) {
        if (!is_token(bytes.substr(0, at)) || !is_token(bytes.substr(at))) continue;
        merges += merges.empty() ? "[" : ",[";
        merges += json_quoted(spelled(bytes.substr(0, at))) + ",";
        merges += json_quoted(spelled(bytes.substr(at))) + "]";
      }
    }
  }

  [[nodiscard]] std::string numbered() const {
    std::string members;
    for (std::size_t id = 0; id < all.size(); ++id) {
      members += (id == 0 ? "{" : ",") + json_quoted(all[id]) + ":" + std::to_string(id);
    }
    return members + "}";
  }

  std::vector<std::string> all{"<unk>"};
  std::string merges;
};

inline std::string sentencepiece_bpe(bool split) {
  CharTokens tokens;
  constexpr std::string_view kHex = "0123456789ABCDEF";
  for (int byte = 0; byte < 256; ++byte) {
    tokens.all.push_back({'<', '0', 'x', kHex[byte / 16], kHex[byte % 16], '>'});
  }
  return std::string(R"({"pre_tokenizer":{"type":"Metaspace","replacement":"\u2581","split":)") +
         (split ? "true" : "false") +
         R"(},"model":{"type":"BPE","unk_token":"<unk>","fuse_unk":true,"byte_fallback":true,"vocab":)" +
         tokens.numbered() + R"(,"merges":[)" + tokens.merges + "]}}";
}

inline std::string unigram() {
  std::string scored;
  for (const std::string& token : CharTokens().all) {
    scored += scored.empty() ? "[" : ",[";
    scored += json_quoted(token) + ",-" + std::to_string(3 + (scored.size() % 7)) + ".5]";
  }
  return R"({"pre_tokenizer":{"type":"Metaspace","replacement":"\u2581"},)"
         R"("model":{"type":"Unigram","unk_id":0,"vocab":[)" +
         scored + "]}}";
}

inline std::string wordpiece() {
  CharTokens tokens;
  for (const std::string& token : CharTokens().all) tokens.all.push_back("##" + token);
  return R"({"normalizer":{"type":"BertNormalizer","clean_text":true,"handle_chinese_chars":true,)"
         R"("lowercase":true},"pre_tokenizer":{"type":"BertPreTokenizer"},)"
         R"("model":{"type":"WordPiece","unk_token":"<unk>","continuing_subword_prefix":"##",)"
         R"("max_input_chars_per_word":100,"vocab":)" +
         tokens.numbered() + "}}";
}

}  // namespace tokenmill::atom_tokenizers
