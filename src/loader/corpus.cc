#include "loader/corpus.h"

#include <algorithm>
#include <utility>

#include "base/quoting.h"
#include "engine/remote_storage.h"
#include "loader/check_options.h"
#include "loader/io/read_queue.h"
#include "loader/order/permutation.h"
#include "loader/remote/remote_shard.h"
#include "loader/remote/waiting.h"

namespace tokenmill::loader {
namespace {

// A source too small for one row is otherwise left out, as its size implies.
bool must_give_samples(const LoaderOptions& options, std::size_t source) {
  return options.mix == Mix::kInterleave ||
         (!options.weights.empty() && options.weights[source] > 0) ||
         std::ranges::any_of(options.schedule,
                             [source](const auto& change) { return change.second[source] > 0; });
}

[[noreturn]] void throw_too_small(const PackedSource& packed, const LoaderOptions& options) {
  if (const std::uint64_t longest = packed.too_long().longest; longest != 0) {
    throw file_error(
        packed.source().name,
        "none of its conversations fits a row of " + std::to_string(row_capacity(options)) +
            " tokens (the longest has " + std::to_string(longest) +
            "); raise seq_len, or prepare it with --max-length and --overlong truncate");
  }
  throw file_error(packed.source().name,
                   "its " + std::to_string(packed.tokens()) + " tokens don't fill a row of " +
                       std::to_string(row_capacity(options)) +
                       "; lower seq_len, pass packing=\"best_fit\", or leave it out");
}

std::optional<Packing> common_packing(const std::vector<Source>& sources,
                                      const LoaderOptions& options) {
  const Packing first = packing_of(sources[0], options);
  const auto differs = [&](const Source& source) { return packing_of(source, options) != first; };
  return std::ranges::any_of(sources, differs) ? std::nullopt : std::optional(first);
}

}  // namespace

Corpus::Corpus(const std::vector<LoaderSource>& given, LoaderOptions chosen,
               std::vector<std::string> fetch_command, const std::function<void()>& poll)
    : options(std::move(chosen)) {
  check_options(given, options);
  const Waiting waiting(poll);
  mode = usable_mode({options.io, &warnings});
  if (!fetch_command.empty() && std::ranges::any_of(given, is_remote, &LoaderSource::path)) {
    cache = std::make_unique<FileCache>(options, std::move(fetch_command), warnings);
  }
  std::vector<Source> opened = open_sources(given, options, mode, cache.get());
  const bool cache_holds_all = check_cache_size(opened, options);
  // Otherwise a shard would also be fetched for the last row of the one before it.
  const bool reads_heads = !cache_holds_all && options.shuffle == Shuffle::kBlock;
  vocabulary = common_vocabulary(opened);
  rows_a_sample = common_rows_a_sample(opened);
  check_sample_size(options, rows_a_sample);
  options.packing = common_packing(opened, options);
  sources.reserve(opened.size());
  for (std::size_t i = 0; i < opened.size(); ++i) {
    const PackedSource& packed =
        sources.emplace_back(std::move(opened[i]), options, reads_heads, poll);
    if (packed.rows() == 0 && (given[i].resample || must_give_samples(options, i))) {
      throw_too_small(packed, options);
    }
    epoch_samples.push_back(given[i].resample.value_or(packed.rows()));
    total_samples += epoch_samples.back();
    if (total_samples >= kEndless) throw UsageError("an epoch must have under 2^62 samples");
  }
  if (total_samples == 0) throw_too_small(sources[0], options);
  if (!cache_holds_all) warn_of_small_cache(sources, epoch_samples, options, warnings);
}

}  // namespace tokenmill::loader
