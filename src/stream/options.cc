#include "stream/options.h"

#include "engine/options.h"
#include "loader/check_options.h"

namespace tokenmill::stream {
namespace {

// With the longest document on top, a chunk's tokens can still be counted in 32 bits.
constexpr std::uint64_t kMostBufferTokens = std::uint64_t{1} << 30;

std::string why_not(Reach reach) {
  const std::string way_out = "; use tokenmill.prepare and a Loader, or leave it out";
  if (reach == Reach::kAllInputs) return "needs one pass over all the inputs" + way_out;
  if (reach == Reach::kFolder) return "is for writing a folder" + way_out;
  return "is for tokenmill.prepare; a stream takes threads= instead";
}

void check_length(const LoaderOptions& options) {
  const bool ends_with_data = options.stop.value_or(Stop::kRepeat) != Stop::kRepeat;
  if (options.world_size == 1 || !(options.epochs || ends_with_data)) return;
  throw UsageError(
      "on several ranks a stream can't end with its data, since one rank would stop first and hang "
      "the others; give steps or tokens, or use tokenmill.prepare and a Loader");
}

}  // namespace

void check_options(const Options& options) {
  for (const OptionSpec& spec : option_specs()) {
    if (spec.reach == Reach::kDocument || !spec.is_given(options.documents)) continue;
    throw UsageError(std::string(spec.name) + ' ' + why_not(spec.reach) + " (" +
                     std::string(spec.name) + "=False takes it out of a recipe)");
  }
  loader::check_options({{.path = "stream"}}, options.batches);
  check_length(options.batches);
  if (options.batches.shuffle == Shuffle::kGlobal) {
    throw UsageError("shuffle=\"global\" " + why_not(Reach::kAllInputs));
  }
  if (options.buffer_tokens == 0 || options.buffer_tokens > kMostBufferTokens) {
    throw UsageError("buffer_tokens must be from 1 to " + std::to_string(kMostBufferTokens));
  }
  if (options.held_out && options.documents.val_fraction == 0) {
    throw UsageError("split=\"val\" needs a val_fraction");
  }
}

}  // namespace tokenmill::stream
