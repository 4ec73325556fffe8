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
}

struct LoaderSource {
  // A prepared folder; or other tools' Megatron or llm.c files, as a file, prefix, folder or glob.
  // A folder on s3:// needs the Python package.
  std::filesystem::path path;
  Selection selection{};
  std::optional<std::uint64_t> resample{};  // Samples an epoch, if not as many as it has.
};

enum class Shuffle : std::uint8_t { kGlobal, kBlock, kNone };
enum class Packing : std::uint8_t { kConcat, kBestFit, kPad };
enum class Mix : std::uint8_t { kWeights, kInterleave, kConcat };
enum class Stop : std::uint8_t { kFirst, kLast, kRepeat };
// How shards are read. docs/storage.md compares them.
enum class Io : std::uint8_t { kAuto, kMmap, kPread, kIoUring };

// What a batch holds besides input_ids.
struct BatchFields {
  bool labels = true;
  bool position_ids = true;
  bool cu_seqlens = false;
};

struct LoaderOptions {
  std::uint64_t seq_len = 0;
  std::uint64_t batch_size = 0;  // One rank's samples. A sample of preference pairs has two rows.
  std::uint64_t rank = 0;
  std::uint64_t world_size = 1;

  std::uint64_t seed = 0;
  Shuffle shuffle = Shuffle::kGlobal;
  std::uint64_t window = 8;  // In shards, for Shuffle::kBlock.
  // If unset, it is each source's own: kConcat for text, kBestFit for conversations, kPad for
  // pairs.
  std::optional<Packing> packing{};
  bool shift_labels = false;

  Mix mix = Mix::kWeights;
  std::vector<double> weights{};  // One for each source, or none to go by size.
  std::map<std::uint64_t, std::vector<double>> schedule{};  // The weights from each step on.
  double temperature = 1;

  std::optional<std::uint64_t> epochs{};
  std::optional<std::uint64_t> steps{};
  std::optional<std::uint64_t> tokens{};
  std::optional<Stop> stop{};  // If unset: kRepeat when only steps or tokens is given, else kFirst.
  bool drop_last = true;

  BatchFields fields{};
  std::optional<TokenId> bos_id{};  // What starts a document in other tools' llm.c files.
  std::uint64_t prefetch = 4;       // Batches made ahead; with 0, no thread is started.
  std::uint64_t threads = 1;
  // For packing indexes and remote shards; by default, in the user's cache.
  std::filesystem::path cache_dir{};
  std::uint64_t cache_size = std::uint64_t{64} << 30;  // The most bytes of remote shards there.
  Io io = Io::kAuto;
  bool share = false;                        // With this machine's other jobs: see docs/sharing.md.
  std::vector<std::string> fetch_command{};  // Private: the Python package's client for s3://.
};

// Rows of seq_len values, end to end. The spans are the holder's to change, and stay valid while
// any copy of `memory` lives. Those of fields that weren't asked for are empty. Of preference
// pairs, the first half of the rows is chosen, and the second half rejected, in the same order.
struct TrainingBatch {
  std::uint64_t rows = 0;
  std::span<std::int64_t> input_ids;
  std::span<std::int64_t> labels;
  std::span<std::int64_t> position_ids;
  std::span<std::int32_t> cu_seqlens;
  std::uint64_t max_seqlen = 0;
  std::uint64_t truncated_tokens = 0;  // Those that Packing::kPad cut off its documents.
  std::shared_ptr<void> memory;
};

// A document, or a part of one, in a step.
struct TracedSpan {
  std::uint64_t row = 0;  // In the batch that one rank would get if it took the whole step.
  std::uint64_t start = 0;
  std::uint64_t length = 0;
  std::size_t source = 0;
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

struct PlannedSource {
  std::uint64_t stored_samples = 0;
  double share = 0;                      // Of the run, or of its last phase if it has no end.
  std::optional<std::uint64_t> samples;  // In the run, if it has an end.
  TooLong too_long{};
};

// Pieces of work, under LoaderOptions::share.
struct ShareStats {
  std::uint64_t made = 0;
  std::uint64_t taken = 0;  // From shared memory.
};

struct LoaderStats {
  std::uint64_t batches = 0;
  double wait_seconds = 0;     // Spent in next().
  double elapsed_seconds = 0;  // From the first call of next() to the end of the last.
  ShareStats shared{};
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
  // Its rows, for any n under samples().
  TrainingBatch sample(std::uint64_t n);

  // 2 for preference pairs, and otherwise 1.
  [[nodiscard]] std::uint64_t rows_a_sample() const;

  // Those of the whole run, if it has an end.
  [[nodiscard]] std::optional<std::uint64_t> steps() const;
  [[nodiscard]] std::optional<std::uint64_t> samples() const;

  [[nodiscard]] std::uint64_t step() const;
  // The number of the next batch's first sample.
  [[nodiscard]] std::uint64_t next_sample() const;
  void skip(std::uint64_t steps);
  // Makes next() advance by so many steps, for copies that take turns.
  void set_stride(std::uint64_t steps);

  // A lap is the whole run once more, shuffled anew. This goes to the start of one.
  void start_lap(std::uint64_t lap);
  [[nodiscard]] std::uint64_t lap() const;

  // JSON, the same on every rank.
  [[nodiscard]] std::string state() const;
  // Throws Error, naming what changed, and then stays as it was. With `new_weights`, this loader's
  // weights take over from the saved place on.
  void load_state(const std::string& state, bool new_weights = false);

  [[nodiscard]] std::vector<TracedSpan> trace(std::uint64_t step) const;
  [[nodiscard]] std::vector<PlannedSource> plan() const;
  [[nodiscard]] LoaderStats stats() const;
  // Those since the last call: a way of reading that the system refused, too small a cache, or no
  // room to share.
  std::vector<std::string> take_warnings();

 private:
  friend class loader::BatchDevice;
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace tokenmill
