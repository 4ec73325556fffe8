#include "loader/trace.h"

#include <algorithm>

#include "formats/origins.h"
#include "loader/data/shard_cache.h"
#include "loader/remote/remote_shard.h"

namespace tokenmill::loader {
namespace {

// Empty for other tools' llm.c files, and for the shards after one.
std::optional<std::uint64_t> documents_before(const ShardInfo& shard, const Source& source) {
  std::uint64_t documents = 0;
  for (const ShardInfo& earlier : source.shards) {
    if (earlier.layout.division == Division::kMarker) return std::nullopt;
    if (&earlier == &shard) break;
    documents += earlier.layout.documents;
  }
  return documents;
}

Origin origin_in(const OriginsTable& table, const ShardInfo& shard, std::uint64_t document) {
  const StoredOrigin stored = table.origin(document);
  return {.file = shard.folder->manifest.inputs[stored.input].name,
          .line = shard.listed->line_offset + stored.line,
          .id = std::string(stored.id)};
}

// It is in the cache, and holds nothing if the shard has no such file.
class FetchedFile {
 public:
  FetchedFile(const ShardInfo& shard, std::string_view extension) {
    if (shard.listed->file(extension) == nullptr) return;
    const auto file = shard.folder->cache->open(remote_file(shard, extension), {Io::kPread});
    // By now the file may have been evicted.
    mapped_.emplace("/proc/self/fd/" + std::to_string(file->queue_descriptor()));
  }

  [[nodiscard]] std::string_view bytes() const { return mapped_ ? mapped_->bytes() : ""; }

 private:
  std::optional<MappedFile> mapped_;
};

Origin origin_of(const ShardInfo& shard, std::uint64_t document) {
  const Manifest& manifest = shard.folder->manifest;
  if (shard.is_remote()) {
    const FetchedFile origins(shard, ".origins");
    const FetchedFile ids(shard, ".ids");
    const OriginsTable table(shard.stem + ".origins", origins.bytes(), ids.bytes(),
                             shard.layout.documents, manifest.inputs.size());
    return origin_in(table, shard, document);
  }
  const OriginsReader reader(shard.stem, shard.listed->file(".ids") != nullptr,
                             shard.layout.documents, manifest.inputs.size());
  check_not_rewritten(*shard.folder);
  return origin_in(reader.table(), shard, document);
}

// `span` has the row, the source, and the start of the piece.
void add_spans(const Piece& piece, const Source& source, TracedSpan span,
               std::vector<TracedSpan>& spans) {
  const std::shared_ptr<const OpenShard> shard = open_shard(*piece.shard, piece.part);
  std::vector<std::uint64_t> stored(piece.tokens.length);
  shard->read(piece.tokens, stored.data());
  std::vector<std::uint64_t> starts{piece.tokens.begin};
  std::vector<std::uint64_t> scratch;
  const auto first = shard->find(piece.tokens, stored.data(), starts, scratch);
  shard->bin().check_unchanged();
  starts.push_back(piece.tokens.begin + piece.tokens.length);

  const auto before = documents_before(*piece.shard, source);
  span.shard = piece.shard->stem + ".bin";
  for (std::size_t i = 0; i + 1 < starts.size(); ++i) {
    span.token = starts[i];
    span.length = starts[i + 1] - starts[i];
    if (first && before) span.document = *before + *first + i;
    if (first && source.folder) span.origin = origin_of(*piece.shard, *first + i);
    if (span.length != 0) spans.push_back(span);
    span.start += span.length;
  }
}

}  // namespace

std::vector<TracedSpan> trace_step(const Run& run, std::uint64_t step) {
  Sampler sampler(run);
  std::vector<Piece> pieces;
  std::vector<TracedSpan> spans;
  const std::uint64_t first = run.delivered(step);
  for (std::size_t side = 0; side < run.corpus().rows_a_sample; ++side) {
    for (std::uint64_t sample = first; sample < run.delivered(step + 1); ++sample) {
      TracedSpan span;
      span.row = (side * run.course().pace_at(step).width) + (sample - first);
      span.source = sampler.locate(sample, side, pieces);
      for (const Piece& piece : pieces) {
        add_spans(piece, run.corpus().sources[span.source].source(), span, spans);
        span.start += piece.tokens.length;
      }
    }
  }
  return spans;
}

}  // namespace tokenmill::loader
