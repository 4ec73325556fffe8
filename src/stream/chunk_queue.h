#pragma once

#include <condition_variable>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "stream/chunk.h"

namespace tokenmill::stream {

// Has one chunk made ahead of its use, on a thread of its own.
class ChunkQueue {
 public:
  explicit ChunkQueue(std::unique_ptr<ChunkSource> source);
  ChunkQueue(const ChunkQueue&) = delete;
  ChunkQueue& operator=(const ChunkQueue&) = delete;
  ~ChunkQueue();

  // Drops what was asked for before, without waiting for it.
  void ask_for(const Cursor& cursor);
  // Whether a chunk was asked for, and has not been taken.
  [[nodiscard]] bool is_asked() const { return is_asked_; }
  // Waits for that chunk, or throws what making it threw. If `poll` throws, the work goes on.
  Chunk take(const Poll& poll);

 private:
  struct Outcome {
    Chunk chunk;
    std::exception_ptr failure;
  };

  void work();
  Outcome make(const Cursor& cursor, std::uint64_t request);

  std::unique_ptr<ChunkSource> source_;
  bool is_asked_ = false;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::uint64_t request_ = 0;  // Counts the changes of mind.
  std::optional<Cursor> wanted_;
  std::optional<Outcome> outcome_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace tokenmill::stream
