#include "stages/bench/pipeline_lines.h"

#include <charconv>
#include <memory>
#include <string>
#include <utility>

#include "formats/json_string.h"
#include "stages/bench/token_spellings.h"
#include "tokenizer/bpe/byte_alphabet.h"

namespace tokenmill {
namespace {

using namespace std::string_view_literals;

// Each token as JSON has it. Those for lists end in a comma.
struct JsonTokens {
  explicit JsonTokens(const TokenizerModel& model) {
    Buffer<char> json;
    std::string bytes;
    for (TokenId id = 0; id < model.info().vocab_size; ++id) {
      const std::string token = model.id_to_token(id).value_or("");
      json.clear();
      append_json_string(token, json);
      json.push_back(',');
      strings.add(as_text(json));
      numbers.add(std::to_string(id) + ',');

      bytes.clear();
      if (!byte_alphabet::append_bytes(token, bytes)) bytes = token;
      json.clear();
      append_json_string(bytes, json);
      texts.add(as_text(json).substr(1, json.size() - 2));
      const auto starts_character = [](char byte) { return (byte & 0xC0) != 0x80; };
      characters.push_back(std::ranges::count_if(bytes, starts_character));
    }
  }

  TokenSpellings strings;
  TokenSpellings numbers;
  TokenSpellings texts;  // Without quotes. One may hold a part of a character.
  std::vector<std::uint32_t> characters;
};

void append_number(std::uint64_t number, Buffer<char>& out) {
  constexpr std::size_t kMostDigits = 20;
  char* const to = out.room_for(kMostDigits);
  out.set_end(std::to_chars(to, to + kMostDigits, number).ptr);
}

// A kept row has a token, so there is a last comma to replace.
void append_list(const TokenSpellings& items, std::span<const TokenId> ids, Buffer<char>& out) {
  out.push_back('[');
  items.append(ids, out);
  out[out.size() - 1] = ']';
}

class PipelineLines final : public Stage {
 public:
  explicit PipelineLines(std::shared_ptr<const JsonTokens> tokens) : tokens_(std::move(tokens)) {}

  void run(Batch& batch) override {
    batch.records.clear();
    add_lines(batch, [&](std::size_t row, Buffer<char>& out) {
      out.append(R"(,"text":)"sv);
      append_json_string(batch.text_of(row), out);
    });
    add_lines(batch, [&](std::size_t row, Buffer<char>& out) {
      out.append(R"(,"tokens":)"sv);
      append_list(tokens_->strings, batch.tokens.slice(row, row + 1), out);
    });
    add_lines(batch, [&](std::size_t row, Buffer<char>& out) {
      append_formatted(batch.tokens.slice(row, row + 1), out);
    });
  }

 private:
  template <typename AppendMembers>
  static void add_lines(Batch& batch, const AppendMembers& append_members) {
    Buffer<char>& out = batch.records.values;
    for (std::size_t row = 0; row < batch.rows.size(); ++row) {
      if (batch.rows[row].dropped == nullptr) {
        out.append(R"({"id":)"sv);
        append_json_string(as_text(batch.ids.slice(row, row + 1)), out);
        append_members(row, out);
        out.append("}\n"sv);
      }
      batch.records.end_row();
    }
  }

  void append_formatted(std::span<const TokenId> ids, Buffer<char>& out) const {
    std::uint64_t characters = 0;
    for (const TokenId id : ids) characters += tokens_->characters[id];
    out.append(R"(,"text":")"sv);
    tokens_->texts.append(ids, out);
    out.append(R"(","token_ids":)"sv);
    append_list(tokens_->numbers, ids, out);
    out.append(R"(,"token_count":)"sv);
    append_number(ids.size(), out);
    out.append(R"(,"char_count":)"sv);
    append_number(characters, out);
  }

  std::shared_ptr<const JsonTokens> tokens_;
};

}  // namespace

StageSpec pipeline_lines_stage(const TokenizerModel& model) {
  return {"format", [tokens = std::make_shared<const JsonTokens>(model)] {
            return std::make_unique<PipelineLines>(tokens);
          }};
}

}  // namespace tokenmill
