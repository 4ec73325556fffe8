#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/field_watch.h"
#include "formats/shards/columns.h"
#include "formats/shards/shard_kind.h"
#include "formats/shards/shard_reader.h"
#include "formats/sink.h"
#include "formats/source.h"
#include "tokenmill/prepare.h"

namespace tokenmill {

struct Plan;

// How a run writes its shards.
struct ShardFormat {
  std::string name;       // As --format names it.
  std::string libraries;  // The names and versions of those that shape its bytes.
  // Any number of threads may call it at once.
  std::function<std::unique_ptr<Sink>(const Staging&, const std::filesystem::path& stem)> new_sink;
  // For a caller that holds rows back: what the sinks need in Batch::records for a kept row, even
  // if it came in a table. Call it in input order. Valid as the result of fields_of() is.
  std::function<std::string_view(const Batch&, std::size_t row)> record_of;
  // The same in any order, for a caller that gives its first kept row to `record_of` too.
  std::function<std::string_view(const Batch&, std::size_t row)> fields_of;
  // The kept fields that the first records lack. Later ones may have them.
  std::vector<std::string> unsampled{};
  // In place of that, where the input can't be read ahead. It sees all that the sinks write.
  std::shared_ptr<FieldWatch> watch{};
  std::optional<ArrowType> sampled_columns{};  // If the inputs had a say in them.
};

// Checks the options that concern the output, before any input is opened, and asks the parsers for
// the fields that it needs. `token_bytes` is 0 if there is no tokenizer. Throws UsageError.
void request_fields(const PrepareOptions& options, unsigned token_bytes, ReadOptions& reading);

ShardFormat choose_shard_format(const PrepareOptions& options, unsigned token_bytes,
                                const Plan& plan, const ReadOptions& reading);

// The same format in another process of the run, which need not sample the inputs again.
ShardFormat adopt_shard_format(const PrepareOptions& options, unsigned token_bytes,
                               const std::optional<ArrowType>& sampled_columns);

const ShardKind& default_shard_kind(bool has_tokens);

// Throws UsageError if there is none.
const ShardKind& shard_kind_named(std::string_view name);

// The flat formats ask `columns` only whether the tokens have marks.
ShardFormat shard_format(const ShardKind& kind, unsigned token_bytes,
                         const std::shared_ptr<Columns>& columns);

std::unique_ptr<ShardReader> shard_reader(const ShardKind& kind, const std::filesystem::path& stem,
                                          unsigned token_bytes, TokenColumns tokens,
                                          std::uint64_t documents);

// Whether some format's shards have files that end so, such as ".bin".
bool is_shard_extension(const std::filesystem::path& extension);

}  // namespace tokenmill
