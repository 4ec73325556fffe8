#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "loader/data/packed_source.h"
#include "loader/remote/file_cache.h"
#include "tokenmill/loader.h"

namespace tokenmill::loader {

// What stays the same for as long as a Loader lives. Any number of threads may read it.
struct Corpus {
  // Without a `fetch_command`, no source may be remote.
  Corpus(const std::vector<LoaderSource>& given, LoaderOptions chosen,
         std::vector<std::string> fetch_command, const std::function<void()>& poll);

  LoaderOptions options;  // `packing` is unset only if the sources have different ones.
  mutable Warnings warnings;
  ReadMode mode;
  std::unique_ptr<FileCache> cache;  // Null unless a source is remote.
  Vocabulary vocabulary;
  std::uint64_t rows_a_sample = 1;
  std::vector<PackedSource> sources;
  std::vector<std::uint64_t> epoch_samples;  // For each source.
  std::uint64_t total_samples = 0;           // Their sum.
};

}  // namespace tokenmill::loader
