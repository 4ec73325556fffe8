#include "stages/bench/pipeline_lines.h"

#include <charconv>
#include <memory>
#include <utility>

#include "formats/json_string.h"
#include "stages/bench/token_spellings.h"

namespace tokenmill {
namespace {

using namespace std::string_view_literals;

void append_number(std::uint64_t number, Buffer<char>& out) {
  constexpr std::size_t kMostDigits = 20;
  char* const to = out.room_for(kMostDigits);
  out.set_end(std::to_chars(to, to + kMostDigits, number).ptr);
}

// A kept row has a token, so there is a last comma to replace.
void end_list(Buffer<char>& out) { out[out.size() - 1] = ']'; }

void append_rows(const Column<char>& rows, Column<char>& out) {
  const std::size_t before = out.values.size();
  out.values.append(rows.values);
  for (std::size_t i = 1; i < rows.offsets.size(); ++i) {
    out.offsets.push_back(before + rows.offsets[i]);
  }
}

class PipelineLines final : public Stage {
 public:
  explicit PipelineLines(std::shared_ptr<const TokenSpellings> spellings)
      : spellings_(std::move(spellings)) {}

  void run(Batch& batch) override {
    const std::array files{&batch.records, &tokenized_, &formatted_};
    for (Column<char>* const lines : files) lines->clear();
    for (std::size_t row = 0; row < batch.rows.size(); ++row) {
      if (batch.rows[row].dropped == nullptr) add_lines(batch, row);
      for (Column<char>* const lines : files) lines->end_row();
    }
    append_rows(tokenized_, batch.records);
    append_rows(formatted_, batch.records);
  }

 private:
  void add_lines(Batch& batch, std::size_t row) {
    Buffer<char>& normalized = batch.records.values;
    Buffer<char>& tokenized = tokenized_.values;
    Buffer<char>& formatted = formatted_.values;

    const std::size_t start = normalized.size();
    normalized.append(R"({"id":)"sv);
    append_json_string(as_text(batch.ids.slice(row, row + 1)), normalized);
    tokenized.append({normalized.data() + start, normalized.end()});
    formatted.append({normalized.data() + start, normalized.end()});

    normalized.append(R"(,"text":)"sv);
    append_json_string(batch.text_of(row), normalized);
    normalized.append("}\n"sv);

    tokenized.append(R"(,"tokens":[)"sv);
    formatted.append(R"(,"text":")"sv);
    numbers_.clear();
    const std::size_t count = batch.tokens.length(row);
    const std::uint64_t characters =
        spellings_->append(batch.tokens.slice(row, batch.rows.size()), count,
                           {.strings = &tokenized, .texts = &formatted, .numbers = &numbers_});
    end_list(tokenized);
    tokenized.append("}\n"sv);

    formatted.append(R"(","token_ids":[)"sv);
    formatted.append(numbers_);
    end_list(formatted);
    formatted.append(R"(,"token_count":)"sv);
    append_number(count, formatted);
    formatted.append(R"(,"char_count":)"sv);
    append_number(characters, formatted);
    formatted.append("}\n"sv);
  }

  std::shared_ptr<const TokenSpellings> spellings_;
  Column<char> tokenized_;
  Column<char> formatted_;
  Buffer<char> numbers_;
};

}  // namespace

StageSpec pipeline_lines_stage(const TokenizerModel& model) {
  return {"format", [spellings = std::make_shared<const TokenSpellings>(model)] {
            return std::make_unique<PipelineLines>(spellings);
          }};
}

}  // namespace tokenmill
