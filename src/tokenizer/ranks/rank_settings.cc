#include "tokenizer/ranks/rank_settings.h"

#include <vector>

#include "base/quoting.h"
#include "tokenizer/json.h"
#include "tokenizer/split/pattern.h"
#include "tokenizer/split/regex.h"
#include "tokenizer/split/regex_translation.h"
#include "tokenizer/vocabulary.h"

namespace tokenmill {
namespace {

using enum Pattern::Family;

// The tokens of `names`, and then `stem` with each number from `first`, up to `count` in all.
std::map<TokenId, std::string> numbered_from(TokenId id, std::vector<std::string> names,
                                             const std::string& stem, int first,
                                             std::size_t count) {
  while (names.size() < count) names.push_back(stem + std::to_string(first++));
  std::map<TokenId, std::string> tokens;
  for (const std::string& name : names) tokens[id++] = "<|" + name + "|>";
  return tokens;
}

// tiktoken's patterns are for Rust's regexes, and tokenizer.json's for Oniguruma.
std::string respelled(std::string_view pattern) {
  if (pattern == R"('(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++$)"
                 R"(|\s+(?!\S)|\s)") {
    return regex_of({kGpt2});
  }
  if (pattern == R"('(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+)"
                 R"(| ?[^\s\p{L}\p{N}]++[\r\n]*+|\s++$|\s*[\r\n]|\s+(?!\S)|\s)") {
    return R"(\s++(?!\S)|)" + regex_of({kCl100k, 3});
  }
  if (known_pattern(pattern)) return std::string(pattern);
  // What translate_regex() takes, but Rust reads in another way.
  for (std::size_t at = 0; at < pattern.size(); at += pattern[at] == '\\' ? 2 : 1) {
    for (const char* part : {"$", "\\<", "\\>", "--", "~~"}) {
      if (pattern.substr(at).starts_with(part)) {
        throw UnsupportedTokenizer(std::string("a split pattern with ") + part);
      }
    }
  }
  const Regex compiles(translate_regex(pattern));
  return std::string(pattern);
}

std::map<TokenId, std::string> special_tokens_of(simdjson::dom::object listed) {
  std::map<TokenId, std::string> tokens;
  for (const auto [token, number] : listed) {
    const std::uint64_t id = number;
    if (id >= kNoToken) throw UnsupportedTokenizer("ids above two million");
    if (token.empty()) throw UnsupportedTokenizer("an empty special token");
    if (!tokens.emplace(id, token).second) {
      throw UnsupportedTokenizer("two special tokens with the id " + std::to_string(id));
    }
  }
  return tokens;
}

}  // namespace

RankSettings known_rank_settings(std::string_view checksum) {
  if (checksum == "3cb2fbe95939bd2d" || checksum == "f2d3fa62565e6e17") {  // r50k_base, p50k_base
    return {regex_of({kGpt2}), {{50256, "<|endoftext|>"}}};
  }
  // tiktoken keeps the white space that ends a text in one piece. That changes no id here, since no
  // token of cl100k_base has a newline and then ends in other white space.
  if (checksum == "aa5d7bf38900641a") {
    return {regex_of({kCl100k, 3}),
            {{100257, "<|endoftext|>"},
             {100258, "<|fim_prefix|>"},
             {100259, "<|fim_middle|>"},
             {100260, "<|fim_suffix|>"},
             {100276, "<|endofprompt|>"}}};
  }
  if (checksum == "72a095e82ca109d6") {  // o200k_base
    return {regex_of({kO200k, 3}), {{199999, "<|endoftext|>"}, {200018, "<|endofprompt|>"}}};
  }
  if (checksum == "e7339703bb9e9d7b") {  // Llama 3, with the names of Meta's llama-models 0.3.
    return {regex_of({kCl100k, 3}),
            numbered_from(
                128000,
                {"begin_of_text", "end_of_text", "reserved_special_token_0",
                 "reserved_special_token_1", "finetune_right_pad_id", "step_id", "start_header_id",
                 "end_header_id", "eom_id", "eot_id", "python_tag", "image"},
                "reserved_special_token_", 2, 256)};
  }
  if (checksum == "9f288efcb5368aab") {  // Qwen, whose own code applies NFC before tiktoken.
    return {regex_of({kCl100k, 1}),
            numbered_from(151643, {"endoftext", "im_start", "im_end"}, "extra_", 0, 208), true};
  }
  return {};
}

void read_rank_settings(const std::string& file, const std::string& text, RankSettings& settings) {
  const std::string form =
      R"(; it takes "pattern": REGEX, "special_tokens": {TOKEN: ID}, "bos": TOKEN and "nfc": true)";
  try {
    simdjson::dom::parser parser;
    const simdjson::dom::object root = parser.parse(text);
    for (const auto [key, value] : root) {
      if (key == "pattern") {
        settings.pattern = respelled(value);
      } else if (key == "special_tokens") {
        settings.special_tokens = special_tokens_of(value);
      } else if (key == "bos") {
        settings.bos = std::string_view(value);
      } else if (key == "nfc") {
        settings.nfc = static_cast<bool>(value);
      } else {
        throw file_error(file, "there is no setting " + json_quoted(key) + form);
      }
    }
  } catch (const simdjson::simdjson_error& error) {
    throw file_error(file, std::string("not a rank file's settings (") + error.what() + ")" + form);
  } catch (const UnsupportedTokenizer& part) {
    throw file_error(file, std::string("it has ") + part.what() +
                               ", which tokenmill can't run as tiktoken does; write it without");
  }
}

}  // namespace tokenmill
