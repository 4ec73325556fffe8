#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tokenmill/dataset.h"

// docs/loader.md describes the options, and docs/loader-order.md specifies the order.

namespace tokenmill {

namespace loader {
class BatchDevice;
class Internals;
}  // namespace loader

struct LoaderSource {
  // A prepared folder; or other tools' Megatron or llm.c files, as a file, prefix, folder or glob.
  // A folder on s3:// needs the Python package.
  std::filesystem::path path;
  Selection selection{};                    // Only of a prepared folder.
  std::optional<std::uint64_t> resample{};  // Samples an epoch, if not as many as it has.
};

// The order within a source: all rows permuted; shards, then the rows of each window; as stored.
enum class Shuffle : std::uint8_t { kGlobal, kBlock, kNone };
// What a row holds: documents end to end, cut anywhere; several whole ones; one, padded.
enum class Packing : std::uint8_t { kConcat, kBestFit, kPad };
// How sources take turns: in proportion to their weights; a sample each; an epoch each.
enum class Mix : std::uint8_t { kWeights, kInterleave, kConcat };
// When `epochs` are done: once one source has done them; once all have; by their summed size.
enum class Stop : std::uint8_t { kFirst, kLast, kRepeat };
// How shards are read. docs/storage.md compares them.
enum class Io : std::uint8_t { kAuto, kMmap, kPread, kIoUring };

// What a batch holds besides input_ids.
struct BatchFields {
  bool labels = true;
  bool position_ids = true;
  bool cu_seqlens = false;
};

// The keywords of Python's Loader. Only the first two must be set.
struct LoaderOptions {
  std::uint64_t seq_len = 0;     // Tokens a row.
  std::uint64_t batch_size = 0;  // One rank's samples. A sample of preference pairs has two rows.
  std::uint64_t rank = 0;        // From 0, and below world_size.
  std::uint64_t world_size = 1;

  std::uint64_t seed = 0;
  Shuffle shuffle = Shuffle::kGlobal;
  std::uint64_t window = 8;  // In shards, for Shuffle::kBlock.
  // If unset: kConcat for a source of text, kBestFit for conversations, kPad for pairs.
  std::optional<Packing> packing{};
  bool shift_labels = false;  // Read seq_len + 1 tokens, and label each input with the next.

  Mix mix = Mix::kWeights;
  std::vector<double> weights{};  // One for each source, or none to go by size.
  std::map<std::uint64_t, std::vector<double>> schedule{};  // The weights from each step on.
  double temperature = 1;  // Weights are raised to the power of 1 / temperature.

  // The length of the run. With none of these four, it is one epoch.
  std::optional<std::uint64_t> epochs{};
  std::optional<std::uint64_t> steps{};
  std::optional<std::uint64_t> tokens{};
  std::optional<Stop> stop{};  // If unset: kRepeat when only steps or tokens is given, else kFirst.
  bool drop_last = true;       // Leave out a last step that the samples don't fill.

  BatchFields fields{};
  std::optional<TokenId> bos_id{};  // What starts a document in other tools' llm.c files.
  std::uint64_t prefetch = 4;       // Batches made ahead; with 0, no thread is started.
  std::uint64_t threads = 1;        // Those that make them.
  // For packing indexes and remote shards; by default, in the user's cache.
  std::filesystem::path cache_dir{};
  std::uint64_t cache_size = std::uint64_t{64} << 30;  // The most bytes of remote shards there.
  Io io = Io::kAuto;
  bool share = false;  // With this machine's other jobs: see docs/sharing.md.
};

// Rows of seq_len values, end to end. The spans are the holder's to change, and stay valid while
// any copy of `memory` lives. Those of fields that weren't asked for are empty. Of preference
// pairs, the first half of the rows is chosen, and the second half rejected, in the same order.
struct TrainingBatch {
  std::uint64_t rows = 0;
  std::span<std::int64_t> input_ids;
  std::span<std::int64_t> labels;        // -100 where nothing is trained.
  std::span<std::int64_t> position_ids;  // From 0 at each document, row and stretch of padding.
  std::span<std::int32_t> cu_seqlens;    // Where positions restart in all rows, then their size.
  std::uint64_t max_seqlen = 0;          // The longest stretch of cu_seqlens.
  std::uint64_t truncated_tokens = 0;    // Those that Packing::kPad cut off its documents.
  std::shared_ptr<void> memory;
};

// A document, or a part of one, in a step.
struct TracedSpan {
  std::uint64_t row = 0;    // In the batch that one rank would get if it took the whole step.
  std::uint64_t start = 0;  // In the row.
  std::uint64_t length = 0;
  std::size_t source = 0;  // Its place in the Loader's `sources`.
  std::filesystem::path shard;
  std::uint64_t token = 0;                // Where it starts in the shard.
  std::optional<std::uint64_t> document;  // In the source; other tools' llm.c files have none.
  std::optional<Origin> origin;           // Only prepared folders have them.
};

// Conversations or pairs that are left out, since they don't fit a row.
struct TooLong {
  std::uint64_t documents = 0;
  std::uint64_t longest = 0;  // In tokens. Of a pair, its longer side counts.
};

// What a run takes from a source.
struct PlannedSource {
  std::uint64_t stored_samples = 0;      // Before any `resample`.
  double share = 0;                      // Of the run, or of its last phase if it has no end.
  std::optional<std::uint64_t> samples;  // In the run, if it has an end.
  TooLong too_long{};
};

// No part of a state: these count from when the Loader was made.
struct LoaderStats {
  std::uint64_t batches = 0;   // Given by next().
  double wait_seconds = 0;     // Spent in next().
  double elapsed_seconds = 0;  // From the first call of next() to the end of the last.
  // Under LoaderOptions::share: pieces of work done here, and taken from shared memory.
  std::uint64_t pieces_made = 0;
  std::uint64_t pieces_taken = 0;
};

// Shuffled, mixed and packed batches, in which sample n depends only on the data, the options and
// n. One thread at a time may use it, and a forked child may go on with its copy. Wrong options
// throw UsageError, and damaged or changed files Error.
class Loader {
 public:
  // While a packing index is being built or a remote file awaited, the calling thread calls `poll`
  // often, which may throw to stop it.
  Loader(const std::vector<LoaderSource>& sources, const LoaderOptions& options,
         const std::function<void()>& poll = {});
  Loader(Loader&&) noexcept;
  Loader& operator=(Loader&&) noexcept;
  ~Loader();

  // This rank's part of step(), or nothing after the last. If it throws, step() stays.
  std::optional<TrainingBatch> next();
  // The rows of any rank's sample n. Throws std::out_of_range unless n is under samples().
  TrainingBatch sample(std::uint64_t n);

  // Those of the whole run, if it has an end.
  [[nodiscard]] std::optional<std::uint64_t> steps() const;
  [[nodiscard]] std::optional<std::uint64_t> samples() const;

  // The number of the next step, from 0.
  [[nodiscard]] std::uint64_t step() const;
  // Passes over so many steps, or all that are left, without reading them.
  void skip(std::uint64_t steps);

  // The number of this run, from 0. Each is the whole run once more, shuffled anew.
  [[nodiscard]] std::uint64_t epoch() const;
  // Goes to step 0 of a run. Unlike Python's set_epoch(), it does so from within that run too.
  void start_epoch(std::uint64_t epoch);

  // Where the run is, after the batches that next() gave. JSON, the same on every rank.
  [[nodiscard]] std::string state() const;
  // Throws Error, naming what changed, and then stays as it was. With `new_weights`, this loader's
  // weights take over from the saved place on.
  void load_state(const std::string& state, bool new_weights = false);

  // The documents of any step, on all ranks. Throws std::out_of_range for one past the end.
  [[nodiscard]] std::vector<TracedSpan> trace(std::uint64_t step) const;
  // One for each source, in their order.
  [[nodiscard]] std::vector<PlannedSource> plan() const;
  [[nodiscard]] LoaderStats stats() const;
  // Those since the last call: a way of reading that the system refused, too small a cache, or no
  // room to share.
  std::vector<std::string> take_warnings();

 private:
  friend class loader::BatchDevice;
  friend class loader::Internals;
  struct Parts;

  explicit Loader(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

}  // namespace tokenmill
