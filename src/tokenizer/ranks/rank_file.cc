#include "tokenizer/ranks/rank_file.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/quoting.h"
#include "base/read_file.h"
#include "base/utf8.h"
#include "tokenizer/byte_alphabet.h"
#include "tokenizer/split/pattern.h"
#include "tokenizer/split/regex.h"
#include "tokenizer/split/regex_translation.h"
#include "tokenizer/split/scalar_matcher.h"
#include "unicode/nfc.h"

namespace tokenmill {
namespace {

// `tokenizers` numbers the added tokens on from the vocabulary, unless it lists them too.
bool must_list_special_tokens(const Vocabulary& tokens, const RankSettings& settings) {
  const auto& special = settings.special_tokens;
  return !special.empty() && (tokens.token_count() != tokens.id_limit() ||
                              special.rbegin()->first >= tokens.id_limit() + special.size());
}

bool is_one_piece(std::string_view text, const std::string& pattern) {
  if (!utf8::is_valid(text)) return false;
  if (const auto known = known_pattern(pattern)) {
    return ScalarMatcher(*known, text).piece_end(text.data()) == text.end();
  }
  return RegexSearch().find(Regex(translate_regex(pattern)), text) == text;
}

// `looked_up`: each piece is looked up in a vocabulary that lists the special tokens.
void check_special_tokens(const std::string& file, const Vocabulary& tokens,
                          const RankSettings& settings, bool looked_up) {
  std::set<std::string_view> seen;
  for (const auto& [id, token] : settings.special_tokens) {
    const auto fault = [&file, name = json_quoted(token)](const char* what) {
      return file_error(file, "the special token " + name + what);
    };
    if (!seen.insert(token).second) throw fault(" is listed twice; drop one");
    if (!tokens.bytes(id).empty()) throw fault(" has the id of a rank; give it an unused one");
    if (std::string scratch; settings.nfc && unicode::to_nfc(token, scratch) != token) {
      throw fault(" is changed by NFC; spell it in that form");
    }
    std::string bytes;
    if (!byte_alphabet::append_bytes(token, bytes)) continue;
    if (tokens.find(bytes) != kNoToken) throw fault(" is spelled like a ranked one; rename it");
    if (looked_up && is_one_piece(bytes, settings.pattern)) {
      throw fault(" can't be told from plain text; rename it, or leave no id unused");
    }
  }
}

void append_token(std::string_view bytes, std::string& out) {
  // Each byte's spelling inside a JSON string, which has one or two bytes.
  static const auto spellings = [] {
    std::array<std::array<char, 2>, 256> table{};
    for (int byte = 0; byte < 256; ++byte) {
      const std::string quoted =
          json_quoted(byte_alphabet::spell(std::string(1, static_cast<char>(byte))));
      quoted.copy(table[byte].data(), quoted.size() - 2, 1);
    }
    return table;
  }();
  out += '"';
  for (const char byte : bytes) {
    const auto [first, second] = spellings[static_cast<std::uint8_t>(byte)];
    out += first;
    if (second != 0) out += second;
  }
  out += '"';
}

// Closes a list in which each item has a comma after it.
void close(std::string& out, char closer) {
  if (out.ends_with(',')) out.pop_back();
  out += closer;
}

std::string post_processor(const std::string& file, const RankSettings& settings) {
  if (settings.bos.empty()) return "null";
  const std::string name = json_quoted(settings.bos);
  const auto bos = std::ranges::find_if(
      settings.special_tokens, [&](const auto& token) { return token.second == settings.bos; });
  if (bos == settings.special_tokens.end()) {
    throw file_error(file, "its \"bos\", " + name + ", is no special token; list it as one");
  }
  const auto text = [&name](const std::string& letter, const std::string& type) {
    return R"({"SpecialToken":{"id":)" + name + R"(,"type_id":)" + type +
           R"(}},{"Sequence":{"id":")" + letter + R"(","type_id":)" + type + "}}";
  };
  return R"({"type":"TemplateProcessing","single":[)" + text("A", "0") + R"(],"pair":[)" +
         text("A", "0") + "," + text("B", "1") + R"(],"special_tokens":{)" + name + R"(:{"id":)" +
         name + R"(,"ids":[)" + std::to_string(bos->first) + R"(],"tokens":[)" + name + "]}}}";
}

void append_pipeline(const std::string& file, const RankSettings& settings, std::string& out) {
  const std::string byte_level =
      R"({"type":"ByteLevel","add_prefix_space":false,"trim_offsets":false,"use_regex":false})";
  out += R"("added_tokens":[)";
  for (const auto& [id, token] : settings.special_tokens) {
    out += R"({"id":)" + std::to_string(id) + R"(,"content":)" + json_quoted(token) +
           R"(,"special":true,"single_word":false,"lstrip":false,"rstrip":false,)"
           R"("normalized":)" +
           (settings.nfc ? "true}," : "false},");
  }
  close(out, ']');
  if (settings.nfc) out += R"(,"normalizer":{"type":"NFC"})";
  // tiktoken drops the text between two matches.
  out += R"(,"pre_tokenizer":{"type":"Sequence","pretokenizers":[{"type":"Split","pattern":)"
         R"({"Regex":)" +
         json_quoted(settings.pattern) + R"(},"behavior":"Removed","invert":true},)" + byte_level +
         R"(]},"post_processor":)" + post_processor(file, settings) + R"(,"decoder":)" + byte_level;
}

}  // namespace

std::string tokenizer_json_of(const std::string& file, const Vocabulary& tokens,
                              const RankSettings& settings) {
  const auto [merges, has_unreachable] = merges_of(tokens);
  const bool list_special = must_list_special_tokens(tokens, settings);
  check_special_tokens(file, tokens, settings, list_special && has_unreachable);

  std::string out = R"({"version":"1.0",)";
  out.reserve(48 * tokens.token_count());
  append_pipeline(file, settings, out);
  out += R"(,"model":{"type":"BPE","ignore_merges":)";
  out += has_unreachable ? "true" : "false";
  out += R"(,"vocab":{)";
  for (TokenId id = 0; id < tokens.id_limit(); ++id) {
    if (tokens.bytes(id).empty()) continue;
    append_token(tokens.bytes(id), out);
    out.append(":").append(std::to_string(id)).append(",");
  }
  for (const auto& [id, token] : settings.special_tokens) {
    if (list_special) out += json_quoted(token) + ":" + std::to_string(id) + ",";
  }
  close(out, '}');
  out += R"(,"merges":[)";
  for (const Merge& merge : merges) {
    append_token(tokens.bytes(merge.left), out += '[');
    append_token(tokens.bytes(merge.right), out += ',');
    out += "],";
  }
  close(out, ']');
  out += "}}\n";
  return out;
}

std::string convert_rank_file(const std::filesystem::path& path, std::string_view content) {
  const RankTable table = read_rank_table(path, content);
  RankSettings settings = known_rank_settings(table.checksum);
  const std::string beside = path.string() + ".json";
  if (std::error_code unreadable; std::filesystem::exists(beside, unreadable)) {
    read_rank_settings(beside, read_file(beside), settings);
  }
  if (settings.pattern.empty()) {
    throw file_error(path,
                     "this tiktoken rank file is not a well-known one, and such a file holds no "
                     "split pattern or special tokens; write them to " +
                         printable(beside) +
                         R"( as {"pattern": "REGEX", "special_tokens": {"TOKEN": ID}})");
  }
  return tokenizer_json_of(beside, table.tokens, settings);
}

}  // namespace tokenmill
