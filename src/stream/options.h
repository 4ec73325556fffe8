#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "tokenmill/loader.h"
#include "tokenmill/prepare.h"

// docs/stream.md describes the options, and docs/stream-order.md specifies the order.

namespace tokenmill::stream {

struct Options {
  // Those of prepare that act on one document at a time, and `shard_size`, here in stored bytes.
  PrepareOptions documents;
  // Those of the Loader that aren't about mixing or files.
  LoaderOptions batches;
  std::uint64_t buffer_tokens = 0;
  bool held_out = false;  // Take the documents that `val_fraction` holds out, and not the others.
};

// Called often during a long step, on its thread. It may throw to end the step.
using Poll = std::function<void()>;
using Warn = std::function<void(const std::string&)>;

// Throws UsageError for an option that a stream can't follow, naming it as Python spells it.
void check_options(const Options& options);

}  // namespace tokenmill::stream
