#include "engine/shard_format.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/quoting.h"
#include "engine/column_sample.h"
#include "engine/options.h"
#include "engine/pipeline_sink.h"
#include "engine/plan.h"
#include "formats/scan.h"
#include "formats/shards/flat_shard.h"
#include "formats/shards/jsonl_shard.h"
#include "formats/shards/llmc.h"
#include "formats/shards/mask_sink.h"
#include "formats/shards/megatron.h"
#include "formats/shards/table_library.h"
#include "formats/shards/table_shard.h"
#include "formats/shards/tfrecord.h"
#include "stages/bench/pipeline_lines.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

constexpr bool is_table(const ShardKind& kind) {
  return kind == kParquetShard || kind == kArrowShard;
}

// The code of a kind that is neither flat nor a table.
struct RecordFormat {
  ShardKind kind;
  std::unique_ptr<Sink> (*new_sink)(const Staging&, const fs::path&, std::shared_ptr<Columns>);
  std::unique_ptr<ShardReader> (*new_reader)(const fs::path&, TokenColumns);
};

constexpr auto kRecordFormats = std::to_array<RecordFormat>({
    {kJsonlShard, jsonl_sink, jsonl_shard_reader},
    {kTfrecordShard, tfrecord_sink, tfrecord_reader},
});

constexpr bool has_code(const ShardKind& kind) {
  return kind.is_flat() || is_table(kind) ||
         std::ranges::count(kRecordFormats, kind, &RecordFormat::kind) == 1;
}
static_assert(std::ranges::all_of(kShardKinds, has_code), "list the new kind in kRecordFormats");

const RecordFormat& record_format(const ShardKind& kind) {
  return *std::ranges::find(kRecordFormats, kind, &RecordFormat::kind);
}

const ShardKind& kind_for(const PrepareOptions& options, unsigned token_bytes) {
  if (!options.format.empty()) return shard_kind_named(options.format);
  return default_shard_kind(token_bytes != 0);
}

std::vector<std::string> listed_fields(std::string_view list) {
  std::vector<std::string> fields;
  for (std::size_t at = 0; !list.empty() && at <= list.size();) {
    const std::size_t end = std::min(list.find(',', at), list.size());
    const std::string_view field = trimmed(list.substr(at, end - at));
    if (field.empty()) throw UsageError("--keep-fields takes names with commas between them");
    if (std::ranges::find(fields, field) == fields.end()) fields.emplace_back(field);
    at = end + 1;
  }
  return fields;
}

RecordShape shape_for(const PrepareOptions& options, unsigned token_bytes) {
  RecordShape shape{
      .tokens = token_bytes == 0 ? TokenColumns() : TokenColumns(training_named(options.task)),
      .all_fields = token_bytes == 0 && options.keep_fields.empty(),
      .fields = listed_fields(options.keep_fields),
      .text_field = options.text_field};
  if (training_named(options.task) != Training::kPretrain) {
    shape.text_field.clear();             // No one field is a conversation's text.
    shape.all_fields = token_bytes == 0;  // The last stage writes its whole record.
  } else if (shape.tokens.empty() && !shape.writes_text()) {
    shape.fields.insert(shape.fields.begin(), shape.text_field);
  }
  return shape;
}

}  // namespace

const ShardKind& default_shard_kind(bool has_tokens) {
  return has_tokens ? kMegatronShard : kJsonlShard;
}

const ShardKind& shard_kind_named(std::string_view name) {
  if (const ShardKind* const kind = find_shard_kind(name)) return *kind;
  std::string names;
  for (const ShardKind& kind : kShardKinds) names.append(kind.name).append(", ");
  throw UsageError("--format takes one of " + names + "not \"" + printable(name) + '"');
}

void request_fields(const PrepareOptions& options, unsigned token_bytes, ReadOptions& reading) {
  if (options.format == kPipelineFormat) {
    check_pipeline_options(options, token_bytes);
    return;
  }
  const ShardKind& kind = kind_for(options, token_bytes);
  const RecordShape shape = shape_for(options, token_bytes);
  if (kind.is_flat() && shape.has_fields()) {
    throw UsageError(std::string(kind.name) + " shards hold only tokens; " +
                     (shape.tokens.empty() ? "with --tokenizer none" : "for --keep-fields") +
                     ", pass --format parquet, arrow, jsonl or tfrecord");
  }
  for (const std::string& field : shape.fields) {
    if (!shape.tokens.has(field)) continue;
    throw UsageError("the tokens are written as " + field + "; leave that out of --keep-fields");
  }
  if (kind == kLlmcShard && options.shard_size / token_bytes > kMostLlmcTokens) {
    throw UsageError("an llmc shard holds under 2^31 tokens; pass a --shard-size under " +
                     std::to_string(2 * token_bytes) + "G");
  }
  if (is_table(kind)) table_library();
  reading.all_fields = shape.all_fields;
  reading.other_fields = shape.fields;
}

ShardFormat choose_shard_format(const PrepareOptions& options, unsigned token_bytes,
                                const Plan& plan, const ReadOptions& reading) {
  if (options.format == kPipelineFormat) return pipeline_format();
  const ShardKind& kind = kind_for(options, token_bytes);
  const auto columns = std::make_shared<Columns>(shape_for(options, token_bytes));
  ShardFormat format = shard_format(kind, token_bytes, columns);
  const bool is_typed = kind != kJsonlShard;
  if (!columns->shape().has_fields()) return format;
  // A lone input that can't be read ahead is one task, whose first document then decides.
  if (plan.inputs.size() == 1 && plan.inputs[0].read_once) {
    format.watch = std::make_shared<FieldWatch>(columns->shape());
    format.new_sink = [watch = format.watch, unwatched = format.new_sink](const Staging& staging,
                                                                          const fs::path& stem) {
      return watch->around(unwatched(staging, stem));
    };
    return format;
  }
  format.unsampled = sample_inputs(plan.inputs, reading, is_typed, *columns);
  if (is_typed) {
    // So that a resumed run, whose inputs may have been mended, can't write other columns.
    format.libraries += format.libraries.empty() ? "columns " : ", columns ";
    format.libraries += columns->settle().checksum();
    format.sampled_columns = columns->settle();
  }
  return format;
}

ShardFormat adopt_shard_format(const PrepareOptions& options, unsigned token_bytes,
                               const std::optional<ArrowType>& sampled_columns) {
  if (options.format == kPipelineFormat) return pipeline_format();
  const auto columns = std::make_shared<Columns>(shape_for(options, token_bytes));
  if (sampled_columns) columns->adopt(*sampled_columns);
  return shard_format(kind_for(options, token_bytes), token_bytes, columns);
}

ShardFormat shard_format(const ShardKind& kind, unsigned token_bytes,
                         const std::shared_ptr<Columns>& columns) {
  const auto new_sink = [=](const Staging& staging, const fs::path& stem) {
    if (kind.is_flat()) {
      auto sink = (kind == kLlmcShard ? llmc_sink : megatron_sink)(staging, stem, token_bytes);
      if (columns->shape().tokens.has_marks()) sink = with_mask(std::move(sink), staging, stem);
      return sink;
    }
    const fs::path path = fs::path(stem) += kind.data;
    if (is_table(kind)) return table_sink(kind.name, staging, path, columns);
    return record_format(kind).new_sink(staging, path, columns);
  };
  const auto record_of = [columns](const Batch& batch, std::size_t row) {
    columns->settle(batch, row);
    return fields_of(batch, row, columns->shape());
  };
  return {.name = std::string(kind.name),
          .libraries = is_table(kind) ? table_library().version() : "",
          .new_sink = new_sink,
          .record_of = record_of,
          .fields_of = [columns](const Batch& batch, std::size_t row) {
            return fields_of(batch, row, columns->shape());
          }};
}

std::unique_ptr<ShardReader> shard_reader(const ShardKind& kind, const fs::path& stem,
                                          unsigned token_bytes, TokenColumns tokens,
                                          std::uint64_t documents) {
  if (kind.is_flat()) {
    return flat_shard_reader(kind, stem, token_bytes, documents, tokens.has_marks());
  }
  const fs::path path = fs::path(stem) += kind.data;
  if (is_table(kind)) return table_reader(kind.name, path, tokens);
  return record_format(kind).new_reader(path, tokens);
}

bool is_shard_extension(const fs::path& extension) {
  const auto has_it = [&extension](const ShardKind& kind) {
    return extension == kind.data || (kind.is_flat() && extension == kind.index);
  };
  return extension == ".origins" || extension == ".ids" || extension == kMaskExtension ||
         std::ranges::any_of(kShardKinds, has_it);
}

}  // namespace tokenmill
