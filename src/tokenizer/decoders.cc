#include "tokenizer/decoders.h"

#include <charconv>

#include "base/utf8.h"
#include "tokenizer/byte_alphabet.h"
#include "tokenizer/pipeline_json.h"
#include "tokenizer/replace.h"

namespace tokenmill {
namespace {

using Tokens = Decoders::Tokens;
using Step = std::function<void(Tokens&)>;

std::string joined(const Tokens& tokens, std::string_view between = "") {
  std::string text;
  for (const std::string& token : tokens) {
    if (&token != tokens.data()) text += between;
    text += token;
  }
  return text;
}

void byte_level(Tokens& tokens) {
  std::string bytes;
  for (const std::string& token : tokens) {
    if (!byte_alphabet::append_bytes(token, bytes)) bytes += token;
  }
  tokens.assign(1, utf8::repaired(bytes));
}

// The byte of <0x0A>. `tokenizers` takes <0x+A> for it too.
std::optional<char> fallback_byte(std::string_view token) {
  if (token.size() != 6 || !token.starts_with("<0x") || !token.ends_with('>')) return std::nullopt;
  std::uint8_t byte = 0;
  const char* const end = &token.back();
  if (std::from_chars(&token[token[3] == '+' ? 4 : 3], end, byte, 16).ptr != end) {
    return std::nullopt;
  }
  return static_cast<char>(byte);
}

// In a run of bytes that is not UTF-8 as a whole, every one becomes U+FFFD.
void byte_fallback(Tokens& tokens) {
  Tokens decoded;
  std::string run;
  const auto end_run = [&] {
    if (!utf8::is_valid(run)) {
      decoded.insert(decoded.end(), run.size(), "\uFFFD");
    } else if (!run.empty()) {
      decoded.push_back(run);
    }
    run.clear();
  };
  for (std::string& token : tokens) {
    if (const auto byte = fallback_byte(token)) {
      run += *byte;
    } else {
      end_run();
      decoded.push_back(std::move(token));
    }
  }
  end_run();
  tokens = std::move(decoded);
}

std::string not_empty(std::string_view text) {
  if (text.empty()) throw UnsupportedTokenizer("a decoder that looks for empty text");
  return std::string(text);
}

Step replace(json::Value stage) {
  if (!json::member(stage["pattern"], "String")) {
    throw UnsupportedTokenizer("a decoder that replaces by a regex");
  }
  return [from = not_empty(json::text(stage["pattern"], "String")),
          to = std::string(json::text(stage, "content"))](Tokens& tokens) {
    for (std::string& token : tokens) token = replaced(token, from, to);
  };
}

Step strip(json::Value stage) {
  return
      [cut = not_empty(json::text(stage, "content")), start = stage["start"].get_uint64().value(),
       stop = stage["stop"].get_uint64().value()](Tokens& tokens) {
        for (std::string& token : tokens) {
          std::string_view kept = token;
          for (auto n = start; n != 0 && kept.starts_with(cut); --n) kept.remove_prefix(cut.size());
          for (auto n = stop; n != 0 && kept.ends_with(cut); --n) kept.remove_suffix(cut.size());
          token = std::string(kept);
        }
      };
}

// The first token loses all of its marks, and not the leading one alone.
Step metaspace(json::Value stage) {
  return [setting = read_metaspace(stage)](Tokens& tokens) {
    for (std::string& token : tokens) {
      const bool drop = &token == tokens.data() && setting.prepend != Prepend::kNever;
      token = replaced(token, setting.replacement, drop ? "" : " ");
    }
  };
}

// Each token is cleaned up alone, with the blank that it is given.
Step word_piece(json::Value stage) {
  static constexpr std::pair<std::string_view, std::string_view> kCleanups[] = {
      {" .", "."},   {" ?", "?"},     {" !", "!"},    {" ,", ","},
      {" ' ", "'"},  {" n't", "n't"}, {" 'm", "'m"},  {" do not", " don't"},
      {" 's", "'s"}, {" 've", "'ve"}, {" 're", "'re"}};
  return [prefix = std::string(json::text(stage, "prefix")),
          cleanup = stage["cleanup"].get_bool().value()](Tokens& tokens) {
    for (std::string& token : tokens) {
      if (&token != tokens.data()) {
        if (token.starts_with(prefix)) {
          token.erase(0, prefix.size());
        } else {
          token.insert(token.begin(), ' ');
        }
      }
      if (!cleanup) continue;
      for (const auto& [from, to] : kCleanups) {
        if (token.find(from) != std::string::npos) token = replaced(token, from, to);
      }
    }
  };
}

Step read_step(json::Value stage) {
  const std::string_view type = type_of(stage);
  if (type == "ByteLevel") return byte_level;
  if (type == "ByteFallback") return byte_fallback;
  if (type == "Fuse") return [](Tokens& tokens) { tokens.assign(1, joined(tokens)); };
  if (type == "Replace") return replace(stage);
  if (type == "Strip") return strip(stage);
  if (type == "Metaspace") return metaspace(stage);
  if (type == "WordPiece") return word_piece(stage);
  refuse(stage, "decoder");
}

}  // namespace

Decoders::Decoders(json::Value root) : absent_(!json::member(root, "decoder")) {
  for (const json::Value stage : stages_of(root, "decoder", "decoders")) {
    steps_.push_back(read_step(stage));
  }
}

std::string Decoders::decode(Tokens tokens) const {
  for (const Step& step : steps_) step(tokens);
  return joined(tokens, absent_ ? " " : "");
}

}  // namespace tokenmill
