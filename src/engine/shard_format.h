#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>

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
};

// Checks the options that concern the output, before any input is opened, and asks the parsers for
// the fields that it needs. `token_bytes` is 0 if there is no tokenizer. Throws UsageError.
void request_fields(const PrepareOptions& options, unsigned token_bytes, ReadOptions& reading);

ShardFormat choose_shard_format(const PrepareOptions& options, unsigned token_bytes,
                                const Plan& plan, const ReadOptions& reading);

// Whether some format's shards have files that end so, such as ".bin".
bool is_shard_extension(const std::filesystem::path& extension);

}  // namespace tokenmill
