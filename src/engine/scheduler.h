#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "base/batch.h"
#include "formats/source.h"

namespace tokenmill {

// A batch, with what its task needs to know when it comes back.
struct Parcel {
  Batch batch;
  const InputFile* input = nullptr;      // Null if the task had nothing left to do.
  std::shared_ptr<const Parser> parser;  // Null if the batch needs no parsing.
  std::size_t range = 0;
  std::size_t first_row = 0;  // Those before it are in shards that were kept.
  bool ends_range = false;
  std::size_t table_bytes = 0;     // Of the text in `batch.table`.
  std::size_t unpacked_bytes = 0;  // What `batch.raw` grows to, if it is compressed.
  std::string fault;               // What is wrong with the input here. The batch is then empty.
};

// A task under way. One thread at a time reads, and one at a time commits, but both at once.
class TaskRun {
 public:
  virtual ~TaskRun() = default;

  // Returns whether another parcel follows.
  virtual bool read(Parcel& parcel) = 0;
  // Gets the parcels in the order they were read.
  virtual void commit(const Parcel& parcel) = 0;
};

// What happens to a parcel between the two, on any thread.
using Processor = std::function<void(Parcel&)>;

struct Work {
  std::size_t tasks = 0;
  // Must be quick: anything slow belongs in the first read().
  std::function<std::unique_ptr<TaskRun>(std::size_t task)> open;
  // Called once by each thread that gets a parcel.
  std::function<Processor()> new_processor;
  // Called on the calling thread, about ten times a second. May throw to stop the work.
  std::function<void()> tick;
};

// Runs all tasks on `threads` new threads, or on the calling one if that is 0, with a bounded
// number of parcels. After a failure, earlier tasks still finish and later ones stop, so the error
// thrown is the first in input order, whatever the timing.
void run_tasks(const Work& work, unsigned threads);

}  // namespace tokenmill
