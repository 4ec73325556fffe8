#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "loader/data/packed_source.h"
#include "tokenmill/loader.h"

namespace tokenmill::loader {

// What stays the same for as long as a Loader lives. Any number of threads may read it.
struct Corpus {
  Corpus(const std::vector<LoaderSource>& given, LoaderOptions chosen,
         const std::function<void()>& poll);

  LoaderOptions options;  // `packing` is unset only if the sources have different ones.
  Vocabulary vocabulary;
  std::uint64_t rows_a_sample = 1;
  std::vector<PackedSource> sources;
  std::vector<std::uint64_t> epoch_samples;  // For each source.
  std::uint64_t total_samples = 0;           // Their sum.
};

}  // namespace tokenmill::loader
