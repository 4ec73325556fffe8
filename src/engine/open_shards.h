#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "engine/job.h"
#include "engine/shard.h"
#include "formats/origins.h"
#include "formats/sink.h"

namespace tokenmill {

// The shards of one part of a task, while they are written: one for each split and domain.
class OpenShards {
 public:
  // `part` is from shard_name().
  OpenShards(const Job& job, std::string part, Meters& meters)
      : job_(&job), part_(std::move(part)), meters_(&meters) {}

  // As OriginsWriter::write, with each row going to the shard of its split and domain.
  void write(const Batch& batch, std::size_t begin, std::size_t end, std::uint64_t input,
             std::uint64_t lines_before);
  // Once this returns, the files are on disk under their names.
  std::vector<ManifestShard> commit();

 private:
  struct Shard {
    ManifestShard listing;
    std::unique_ptr<Sink> sink;
    std::unique_ptr<OriginsWriter> origins;
  };

  Shard& shard_of(const Batch& batch, std::size_t row);
  Shard open(std::string_view split, std::string_view domain);

  const Job* job_;
  std::string part_;
  Meters* meters_;
  std::map<std::string, Shard, std::less<>> train_;  // By domain.
  std::map<std::string, Shard, std::less<>> val_;
};

}  // namespace tokenmill
