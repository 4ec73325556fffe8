#include "engine/manifest.h"

#include "engine/identity.h"
#include "fuzz.h"

void tokenmill::fuzz(std::string_view input) {
  const std::string json(input);
  const Manifest manifest = parse_manifest(json, "fuzzed");
  std::uint64_t tokens = 0;
  for (const ManifestShard& shard : manifest.shards) {
    for (const FileSummary& file : shard.files) {
      const auto path = (std::filesystem::path("out") / shard.name).parent_path() / file.name;
      require(*path.lexically_normal().begin() == "out", "files are inside the folder");
    }
    const ShardKind& kind = manifest.kind();
    const std::uint64_t bytes = shard.file(kind.data)->bytes;
    tokens += kind.is_flat() ? (bytes - kind.header_bytes) / manifest.token_bytes : shard.tokens;
  }
  require(tokens == manifest.counts.tokens, "the shards hold the tokens");

  const std::string written = to_json(manifest);
  require(to_json(parse_manifest(written, "written")) == written, "it is written as read");
  const Identity identity = parse_identity(json, "fuzzed");
  require(recipe_change(identity, identity).empty(), "a run is the same as itself");
}
