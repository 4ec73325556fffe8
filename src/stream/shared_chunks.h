#pragma once

#include <memory>
#include <string_view>

#include "loader/share/shared_work.h"
#include "stream/chunk.h"

namespace tokenmill::stream {

// A stream's part in the work of all jobs with its inputs and settings.
struct Sharing {
  // `name` stands for what the course can't see of the user's stages.
  Sharing(const Course& course, std::string_view name, loader::ShareLimits limits = {});

  loader::Warnings warnings;
  loader::SharedWork work;
};

// Makes only the chunks that no other job has made. `course` and `sharing` must outlive it.
std::unique_ptr<ChunkSource> shared_chunks(const Course& course, Sharing& sharing);

}  // namespace tokenmill::stream
