#include "gpu/bpe/bpe_round.h"

#include <cstring>
#include <utility>

#include "gpu/bpe/gather_kernels.h"
#include "gpu/bpe/merge_kernel.h"
#include "gpu/bpe/split_kernel.h"
#include "gpu/device/launch.h"
#include "gpu/device/prefix_sums.h"
#include "stages/accelerator.h"

namespace tokenmill::gpu {
namespace {

// A text's end takes one byte going in, and two words coming out.
constexpr std::size_t kTextEndCost = 2;
constexpr std::size_t kLeastBytes = 8;
constexpr std::size_t kMostBytes = std::size_t{1} << (32 - kLowBits);

std::size_t tiles(std::size_t size, std::size_t tile) { return (size + tile - 1) / tile; }
std::size_t counts_for(std::size_t size) { return (2 * tiles(size, kGatherTile)) + 1; }

std::size_t checked(std::size_t bytes) {
  if (bytes >= kLeastBytes && bytes <= kMostBytes) return bytes;
  throw UsageError("a round of GPU tokenizing takes from 8 bytes to 8 MiB");
}

}  // namespace

BpeRound::BpeRound(const BpeTables& tables, std::size_t bytes)
    : tables_(&tables),
      host_text_(tables.device(), checked(bytes)),
      host_result_(tables.device(), bytes),
      host_sizes_(tables.device(), 2),
      text_(tables.device(), bytes),
      ids_(tables.device(), bytes),
      queue_(tables.device(), bytes / 2),
      queued_(tables.device(), 1),
      trees_(tables.device(), 2 * bytes),
      counts_(tables.device(), counts_for(bytes)),
      sum_scratch_(tables.device(), prefix_sums_scratch(counts_for(bytes))),
      done_(tables.device().new_event(false)),
      stream_(tables.device().new_stream()) {}

std::size_t BpeRound::room() const {
  const std::size_t taken = size_ + texts_ + kTextEndCost;
  return taken < host_text_.size() ? host_text_.size() - taken : 0;
}

void BpeRound::add(std::string_view text) {
  std::memcpy(&host_text_.on_host()[size_], text.data(), text.size());
  size_ += text.size();
  host_text_.on_host()[size_++] = kTextEnd;
  ++texts_;
}

BpeRound::Result BpeRound::run() {
  if (is_empty()) return {};
  const std::size_t size = std::exchange(size_, 0);
  const std::size_t texts = std::exchange(texts_, 0);
  copy(*stream_, text_.span(), host_text_.first(size));
  start_kernels(size);
  // Unlike Stream::finish, this leaves the CPU to other workers.
  stream_->record(*done_);
  done_->wait();

  const std::size_t ids = host_sizes_.on_host()[0];
  const std::size_t words = host_sizes_.on_host()[1];
  if (words > size + texts || ids + (2 * texts) > words) {
    throw WrongResult("the GPU's count of tokens is impossible");
  }
  const std::span<const std::uint32_t> result = host_result_.on_host().first(words);
  return {{host_text_.on_host().data(), size}, result.first(ids), result.subspan(ids)};
}

void BpeRound::start_kernels(std::size_t size) {
  Stream& stream = *stream_;
  const Span<const char> text = text_.first(size);
  const Span<std::uint32_t> ids = ids_.first(size);
  const Span<std::uint32_t> counts = counts_.first(counts_for(size));
  const std::uint64_t threads = tiles(size, 32 * kSplitTile) * 32;  // Whole warps.

  fill_bytes(stream, ids, 0xFF);
  fill_bytes(stream, queued_.span(), 0);
  launch(stream, tiles(size, kSplitTile),
         SplitText{text, tables_->pattern(), tables_->classes(), tables_->wholes(), ids,
                   queue_.span(), queued_.span()});
  launch(stream, threads,
         MergePieces{text, tables_->byte_ids(), tables_->pairs(), queue_.span(), queued_.span(),
                     ids, trees_.span(), threads});
  launch(stream, tiles(size, kGatherTile), CountTiles{ids, counts});
  prefix_sums(stream, counts, sum_scratch_.span());
  launch(stream, tiles(size, kGatherTile), GatherTiles{ids, counts, trees_.span()});
  launch(stream, threads,
         DeliverResult{counts, trees_.span(), host_result_.span(), host_sizes_.span(), threads});
}

}  // namespace tokenmill::gpu
