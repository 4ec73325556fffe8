#pragma once

#include <cstddef>
#include <memory>

#include "engine/job.h"
#include "formats/source.h"

namespace tokenmill {

// What a task reads in the last phase of --dedup, in place of its inputs. The batches are as they
// were when they were signed, but duplicates are dropped, Batch::keys has the numbers of the
// paragraphs to cut, and Batch::originals says what both repeat.
class SpoolReader {
 public:
  virtual ~SpoolReader() = default;

  // Ranges must be opened in order, and one at a time. The source refers to this.
  virtual std::unique_ptr<Source> open(std::size_t range) = 0;
};

std::unique_ptr<SpoolReader> spool_reader(const Job& job, const Task& task, Meters& meters);

}  // namespace tokenmill
