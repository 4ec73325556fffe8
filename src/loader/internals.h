#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "loader/corpus.h"
#include "tokenmill/loader.h"

namespace tokenmill::loader {

// What the Python package needs of a Loader beyond its public interface.
class Internals {
 public:
  // `fetch_command` starts the client for s3:// that Fetcher talks to.
  static Loader open(const std::vector<LoaderSource>& sources, const LoaderOptions& options,
                     std::vector<std::string> fetch_command, const std::function<void()>& poll);

  // Any thread may call it.
  static const Corpus& corpus(const Loader& loader);
  // The number of the next batch's first sample.
  static std::uint64_t next_sample(const Loader& loader);
  // Makes next() advance by so many steps, for copies that take turns.
  static void set_stride(Loader& loader, std::uint64_t steps);
};

}  // namespace tokenmill::loader
