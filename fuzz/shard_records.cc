#include <sys/mman.h>
#include <unistd.h>

#include <string>

#include "formats/shards/arrow_builder.h"
#include "formats/shards/arrow_json.h"
#include "formats/shards/columns.h"
#include "formats/shards/json_text.h"
#include "formats/shards/jsonl_shard.h"
#include "formats/shards/tf_example.h"
#include "formats/shards/tfrecord.h"
#include "fuzz.h"

// The first byte says what follows, and which token columns it has: a JSONL shard, a TFRecord
// shard, or one Example, which no checksum guards. What is read is then written in each typed
// format.

namespace tokenmill {
namespace {

std::string as_file(std::string_view content) {
  static const int kFile = ::memfd_create("fuzzed", 0);
  require(::ftruncate(kFile, 0) == 0 && ::pwrite(kFile, content.data(), content.size(), 0) >= 0,
          "the input can be stored");
  return "/proc/self/fd/" + std::to_string(kFile);
}

void write_again(const Batch& batch) {
  Columns columns({.tokens = {}, .all_fields = true, .fields = {}, .text_field = {}});
  const ArrowType& type = columns.settle(batch, 0);
  ArrowBuilder builder(type);
  Batch again;
  for (std::size_t row = 0; row < batch.rows.size(); ++row) {
    const std::string_view fields = fields_of(batch, row, columns.shape());
    require(is_json(fields), "a record's fields are JSON");
    builder.append_row({}, fields);
    Buffer<char> example;
    encode_example({}, fields, type, example);
    require(decode_example(as_text(example), {}, again), "an Example reads back");
  }
  ArrowOwner<ArrowArray> array;
  std::move(builder).export_to(*array.raw());
  for (std::int64_t row = 0; row < array->length; ++row) {
    Buffer<char> json;
    spell_row(type, *array, row, [](std::string_view) { return true; }, json);
    require(is_json(as_text(json)), "a row reads back");
  }
}

}  // namespace

void fuzz(std::string_view input) {
  if (input.empty()) return;
  const auto training = static_cast<Training>(((input[0] >> 3) & 3) % 3);
  const TokenColumns tokens = (input[0] & 1) != 0 ? TokenColumns(training) : TokenColumns();
  const unsigned kind = (input[0] >> 1) & 3;
  input.remove_prefix(1);
  Batch batch;
  if (kind < 2) {
    (kind == 0 ? jsonl_shard_reader : tfrecord_reader)(as_file(input), tokens)->read(batch);
  } else if (!decode_example(input, tokens, batch)) {
    return;
  }
  require(batch.tokens.offsets.size() == 1 + (tokens.empty() ? 0 : batch.rows.size()),
          "rows have tokens");
  for (std::size_t row = 0; tokens.has_marks() && row < batch.rows.size(); ++row) {
    if (!fault_in(marks_of(batch, row, row + 1), training).empty()) continue;
    require(!tokens.split(batch, row).back().values.empty(), "sound marks give an answer");
  }
  if (!batch.rows.empty()) write_again(batch);
}

}  // namespace tokenmill
