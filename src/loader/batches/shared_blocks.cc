#include "loader/batches/shared_blocks.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/bytes.h"
#include "base/json_writer.h"
#include "loader/order/permutation.h"
#include "loader/remote/file_cache.h"
#include "loader/remote/waiting.h"
#include "loader/state.h"

namespace tokenmill::loader {
namespace {

constexpr std::uint64_t kBlockTokens = 1 << 19;
constexpr std::uint64_t kMostBlockSamples = 1024;

// The state at the start of a lap, of a run that has no batch size and no milestones.
std::string order_of(const Corpus& corpus, std::uint64_t lap, std::vector<Phase> phases) {
  Course course;
  course.lap = lap;
  course.paces = {{.width = 1}};
  course.phases = std::move(phases);
  return write_state(Run(corpus, std::move(course)), 0);
}

}  // namespace

std::string share_key(const Corpus& corpus) {
  const LoaderOptions& options = corpus.options;
  JsonWriter json;
  json.number("seq_len", options.seq_len);
  json.number("seed", options.seed);
  json.number("rank", options.rank);
  json.boolean("labels", options.fields.labels);
  json.boolean("starts", options.fields.position_ids || options.fields.cu_seqlens);
  json.number("vocabulary", corpus.vocabulary.size);
  json.number("rows_a_sample", corpus.rows_a_sample);
  std::string key = "loader " + json.finish();
  for (const PackedSource& packed : corpus.sources) {
    const Source& source = packed.source();
    key += source.fingerprint + std::to_string(static_cast<int>(source.training()));
    if (source.is_remote()) continue;
    if (source.folder) {
      // Large shards aren't summed as they are read, so a copy may differ from its manifest.
      std::error_code ignored;
      key.append(weakly_canonical(source.folder->path, ignored)).append(1, '\0');
      continue;
    }
    // Other tools' files have no checksums.
    for (const ShardInfo& shard : source.shards) {
      const std::uint64_t times[] = {std::atomic_ref(shard.bin_modified_ns),
                                     std::atomic_ref(shard.index_modified_ns)};
      key.append(shard.stem).append(1, '\0').append(bytes_of(times, std::size(times)));
    }
  }
  return key;
}

SharedBlocks::SharedBlocks(const Run& run, SharedWork& work, std::uint64_t first_sample,
                           std::uint64_t period)
    : run_(&run),
      work_(&work),
      order_(SharedFolder::name_for(order_of(run.corpus(), run.course().lap, run.course().phases))),
      period_(period),
      length_(run.corpus().options.batch_size),
      phase_(first_sample % period),
      block_samples_(std::clamp<std::uint64_t>(
          kBlockTokens / run.corpus().rows_a_sample / run.corpus().options.seq_len, 1,
          kMostBlockSamples)),
      builder_(run) {
  // A job that takes every sample has the same blocks with any batch size.
  if (period_ != length_) return;
  period_ = length_ = 1;
  phase_ = 0;
}

std::optional<TrainingBatch> SharedBlocks::build(std::uint64_t first_sample,
                                                 std::shared_ptr<BatchMemory> memory) {
  const Corpus& corpus = run_->corpus();
  const std::uint64_t samples = corpus.options.batch_size;
  const std::uint64_t first = first_sample / period_ * length_;
  const std::vector<Block> blocks = blocks_of(first);
  if (!blocks.back().owner) return std::nullopt;
  const std::uint64_t sides = corpus.rows_a_sample;
  RowWriter writer(corpus.options, sides * samples, corpus.vocabulary.padding, std::move(memory));
  for (std::uint64_t side = 0; side < sides; ++side) {
    for (std::uint64_t i = first % block_samples_, end = i + samples; i < end; ++i) {
      RowTape::play(blocks[i / block_samples_].tape, (i % block_samples_ * sides) + side, writer);
    }
  }
  return writer.finish();
}

std::uint64_t SharedBlocks::sample_at(std::uint64_t place) const {
  const Wide sample = phase_ + (Wide{place / length_} * period_) + (place % length_);
  return static_cast<std::uint64_t>(std::min<Wide>(sample, kEndless));
}

// They end at one that can't be read.
std::vector<SharedBlocks::Block> SharedBlocks::blocks_of(std::uint64_t first_place) {
  const LoaderOptions& options = run_->corpus().options;
  const auto lock = Waiting::lock(mutex_);
  // Other threads may be up to `prefetch` batches behind.
  const std::uint64_t oldest =
      first_place - std::min(first_place, options.prefetch * options.batch_size);
  held_.erase(held_.begin(), held_.lower_bound(oldest / block_samples_));
  const std::uint64_t end = divide_up(first_place + options.batch_size, block_samples_);
  std::vector<Block> blocks;
  for (std::uint64_t number = first_place / block_samples_; number < end; ++number) {
    if (!held_.contains(number)) held_.emplace(number, block(number));
    if (!blocks.emplace_back(held_.at(number)).owner) break;
  }
  return blocks;
}

SharedBlocks::Block SharedBlocks::block(std::uint64_t number) {
  // Rows past the run's end are padding, so runs of different lengths differ in their last block.
  const std::uint64_t end = std::min(sample_at((number + 1) * block_samples_), run_->samples());
  Block block{.number = number};
  if (const auto& cache = run_->corpus().cache; cache && end > cache->horizon()) return block;
  const std::uint64_t numbers[] = {period_, length_, phase_, number, end};
  const std::string identity = order_ + std::string(bytes_of(numbers, std::size(numbers)));
  const auto take = [&block](SharedWork::Bytes bytes) {
    block.tape = bytes->bytes();
    block.owner = std::move(bytes);
  };
  try {
    work_->get({identity, take, [&] { return std::vector{read(block)}; }}, Waiting::poll);
  } catch (const Error&) {
    Waiting::poll();  // Which throws again, if it was that.
  }
  return block;
}

std::string_view SharedBlocks::read(Block& block) {
  const auto sample = [&](std::uint64_t i) {
    return sample_at((block.number * block_samples_) + i);
  };
  const auto tape = std::make_shared<RowTape>();
  builder_.record(sample, block_samples_, *tape);
  block.tape = tape->finish();
  block.owner = tape;
  return block.tape;
}

}  // namespace tokenmill::loader
