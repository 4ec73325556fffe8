#include "engine/shard_format.h"

#include "formats/megatron.h"
#include "tokenmill/error.h"

namespace tokenmill {

void request_fields(const PrepareOptions& options, unsigned token_bytes, ReadOptions& /*reading*/) {
  if (token_bytes == 0 || !options.keep_fields.empty() ||
      (!options.format.empty() && options.format != "megatron")) {
    throw UsageError("only tokens can be written, and only in the format megatron");
  }
}

ShardFormat choose_shard_format(const PrepareOptions& /*options*/, unsigned token_bytes,
                                const Plan& /*plan*/, const ReadOptions& /*reading*/) {
  return {.name = "megatron",
          .libraries = {},
          .new_sink = [token_bytes](const Staging& staging, const std::filesystem::path& stem) {
            return megatron_sink(staging, stem, token_bytes);
          }};
}

bool is_shard_extension(const std::filesystem::path& extension) {
  return extension == ".bin" || extension == ".idx" || extension == ".origins" ||
         extension == ".ids";
}

}  // namespace tokenmill
