#include "engine/shard_format.h"

#include "formats/megatron.h"
#include "formats/shards/llmc.h"
#include "formats/shards/shard_kind.h"
#include "tokenmill/error.h"

namespace tokenmill {

void request_fields(const PrepareOptions& options, unsigned token_bytes, ReadOptions& /*reading*/) {
  if (token_bytes == 0 || !options.keep_fields.empty() ||
      (!options.format.empty() && options.format != "megatron" && options.format != "llmc")) {
    throw UsageError("only tokens can be written, and only in the formats megatron and llmc");
  }
}

ShardFormat choose_shard_format(const PrepareOptions& options, unsigned token_bytes,
                                const Plan& /*plan*/, const ReadOptions& /*reading*/) {
  const bool llmc = options.format == "llmc";
  return {.name = llmc ? "llmc" : "megatron",
          .libraries = {},
          .new_sink = [=](const Staging& staging, const std::filesystem::path& stem) {
            return (llmc ? llmc_sink : megatron_sink)(staging, stem, token_bytes);
          }};
}

bool is_shard_extension(const std::filesystem::path& extension) {
  const auto has_it = [&extension](const ShardKind& kind) {
    return extension == kind.data || (kind.is_flat() && extension == kind.index);
  };
  return extension == ".origins" || extension == ".ids" || std::ranges::any_of(kShardKinds, has_it);
}

}  // namespace tokenmill
