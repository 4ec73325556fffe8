#include "gpu/batches/resident_data.h"

#include <algorithm>
#include <string>
#include <unordered_map>
#include <vector>

#include "gpu/device/transfer.h"
#include "loader/batches/batch_builder.h"
#include "loader/data/shard_cache.h"
#include "loader/remote/waiting.h"
#include "tokenmill/error.h"

namespace tokenmill::gpu {
namespace {

using loader::Corpus;
using loader::PackedSource;
using loader::Segment;
using loader::ShardInfo;

constexpr std::uint64_t kChunkBytes = std::uint64_t{16} << 20;
constexpr std::uint64_t kRowsAPoll = 4096;

// Where the shards go in the device's memory.
struct Placement {
  explicit Placement(const Corpus& corpus) {
    for (const PackedSource& packed : corpus.sources) {
      for (const ShardInfo& shard : packed.source().shards) {
        Segment whole = loader::segment_of(shard.layout.type, bytes);
        bytes += shard.layout.tokens * whole.width;
        if (corpus.options.fields.labels && shard.has_mask()) {
          whole.marks_at = std::exchange(bytes, bytes + shard.layout.tokens);
        }
        bytes += -bytes % 8;
        shards.emplace(&shard, whole);
      }
    }
  }

  std::unordered_map<const ShardInfo*, Segment> shards;  // Each as one segment.
  std::uint64_t bytes = 0;
};

class HostTables {
 public:
  HostTables(const Corpus& corpus, const Placement& placement, const std::function<void()>& poll)
      : corpus_(&corpus), placement_(&placement), poll_(&poll) {
    for (const PackedSource& packed : corpus.sources) {
      ResidentSource source{.tokens = packed.tokens(),
                            .first_segment = segments.size(),
                            .first_row = rows.size(),
                            .is_concatenated = packed.packing() == Packing::kConcat,
                            .keeps_tail = packed.keeps_tail()};
      source.is_concatenated ? add_documents(packed) : add_rows(packed);
      source.past_segments = segments.size();
      sources.push_back(source);
    }
  }

  [[nodiscard]] std::uint64_t bytes() const {
    return std::span(sources).size_bytes() + std::span(rows).size_bytes() +
           std::span(segments).size_bytes();
  }

  std::vector<ResidentSource> sources;
  std::vector<loader::RowSpan> rows;
  std::vector<Segment> segments;

 private:
  void add_segment(const ShardInfo& shard, loader::Extent tokens, std::uint64_t& place) {
    if (tokens.length == 0) return;
    segments.push_back(loader::advanced(placement_->shards.at(&shard), tokens.begin));
    segments.back().place = std::exchange(place, place + tokens.length);
  }

  void add_documents(const PackedSource& packed) {
    const std::size_t first = segments.size();
    std::uint64_t place = 0;
    for (const ShardInfo& shard : packed.source().shards) {
      const auto add = [&](std::span<const loader::Extent> documents) {
        for (const loader::Extent document : documents) add_segment(shard, document, place);
      };
      // Of a remote shard, this fetches the index alone.
      const auto part =
          shard.is_remote() ? loader::ShardPart::kDocuments : loader::ShardPart::kWhole;
      loader::open_shard(shard, part)->for_documents(add, *poll_);
    }
    const std::size_t past = segments.size();
    for (std::size_t i = first; i < past && segments[i].place <= corpus_->options.seq_len; ++i) {
      Segment again = segments[i];
      again.place += packed.tokens();
      segments.push_back(again);
    }
  }

  void add_rows(const PackedSource& packed) {
    const std::uint64_t sides = corpus_->rows_a_sample;
    std::vector<loader::Piece> pieces;
    std::uint64_t place = 0;
    for (std::uint64_t row = 0; row < packed.rows() * sides; ++row) {
      if (row % kRowsAPoll == 0) (*poll_)();
      pieces.clear();
      packed.pieces({.row = row / sides}, row % sides, pieces);
      loader::RowSpan listed{.place = place, .first_segment = segments.size()};
      for (const loader::Piece& piece : pieces) {
        add_segment(*piece.shard, piece.tokens, place);
        if (piece.truncated_tokens != 0) {
          corpus_->warnings.raise(loader::Warnings::kTruncates, loader::kPadTruncates);
        }
      }
      listed.length = static_cast<std::uint32_t>(place - listed.place);
      listed.segments = static_cast<std::uint32_t>(segments.size() - listed.first_segment);
      rows.push_back(listed);
    }
  }

  const Corpus* corpus_;
  const Placement* placement_;
  const std::function<void()>* poll_;
};

void require_room(Device& device, std::uint64_t bytes) {
  const std::uint64_t free = device.free_bytes();
  if (bytes <= free) return;
  throw Error("io=\"resident\" needs at least " +
              std::to_string(loader::divide_up(bytes, 1 << 20)) + " MiB for this data, and " +
              device.info().name + " has " + std::to_string(free >> 20) +
              " MiB free; leave io out, and batches are copied to it");
}

class ShardUploader {
 public:
  ShardUploader(Device& device, Stream& stream, const Corpus& corpus, Span<std::byte> to,
                const std::function<void()>& poll)
      : stream_(&stream),
        corpus_(&corpus),
        to_(to),
        poll_(&poll),
        pinned_(device, std::min(kChunkBytes, to.size())) {}

  void upload(const ShardInfo& info, const Segment& whole) {
    const std::shared_ptr<const loader::OpenShard> shard = loader::open_shard(info);
    std::byte* const chunk = pinned_.on_host().data();
    const std::uint64_t most = kChunkBytes / whole.width;
    for (std::uint64_t begin = 0; begin < info.layout.tokens; begin += most) {
      (*poll_)();
      const std::uint64_t count = std::min(most, info.layout.tokens - begin);
      const Segment part = loader::advanced(whole, begin);
      shard->read({begin, count}, chunk);
      loader::check_id(loader::largest_id(chunk, info.layout.type, count), info, *shard,
                       corpus_->vocabulary);
      send(part.tokens_at, count * whole.width);
      if (part.marks_at == Segment::kNoMarks) continue;
      const std::span marks(reinterpret_cast<std::uint8_t*>(chunk), count);
      shard->mask()->read_values(begin, marks);
      if (corpus_->rows_a_sample == 2) std::ranges::replace(marks, kStartsRejected, kUntrained);
      loader::check_marks(marks, *shard->mask());
      send(part.marks_at, count);
    }
    shard->check_unchanged();
  }

 private:
  void send(std::uint64_t at, std::uint64_t bytes) {
    copy(*stream_, to_.part(at, bytes), pinned_.first(bytes));
    stream_->finish();
  }

  Stream* stream_;
  const Corpus* corpus_;
  Span<std::byte> to_;
  const std::function<void()>* poll_;
  PinnedArray<std::byte> pinned_;
};

}  // namespace

ResidentData::ResidentData(Device& device, Stream& stream, const Corpus& corpus,
                           const std::function<void()>& poll) {
  const loader::Waiting waiting(poll);
  const Placement placement(corpus);
  require_room(device, placement.bytes);  // Before any file is read.
  {
    const HostTables host(corpus, placement, poll);
    require_room(device, placement.bytes + host.bytes());
    sources = upload<ResidentSource>(device, stream, host.sources);
    rows = upload<loader::RowSpan>(device, stream, host.rows);
    segments = upload<Segment>(device, stream, host.segments);
  }
  bytes = DeviceArray<std::byte>(device, placement.bytes);
  ShardUploader uploader(device, stream, corpus, bytes.span(), poll);
  for (const PackedSource& packed : corpus.sources) {
    for (const ShardInfo& shard : packed.source().shards) {
      uploader.upload(shard, placement.shards.at(&shard));
    }
  }
}

}  // namespace tokenmill::gpu
