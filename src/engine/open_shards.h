#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "engine/job.h"
#include "engine/part_writer.h"
#include "formats/origins.h"
#include "formats/sink.h"

namespace tokenmill {

// The shards of one part of a task, while they are written: one for each split and domain.
class OpenShards final : public PartWriter {
 public:
  // `part` is from shard_name().
  OpenShards(const Job& job, std::string part, Meters& meters)
      : job_(&job), part_(std::move(part)), meters_(&meters) {}

  void write(const Batch& batch, std::size_t begin, std::size_t end, std::uint64_t input,
             std::uint64_t lines_before) override;
  std::vector<ManifestShard> commit() override;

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
