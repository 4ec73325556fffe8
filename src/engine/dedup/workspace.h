#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "base/buffer.h"
#include "base/bytes.h"
#include "base/scratch_folder.h"
#include "engine/job.h"

namespace tokenmill {

// All that deduplication sorts and stores is rows of a few numbers.
template <std::size_t N>
using Record = std::array<std::uint64_t, N>;

// What one task needs to work on more than it can hold. Nothing in it outlives the task.
class Workspace {
 public:
  Workspace(const Job& job, Meters& meters) : job_(&job), meters_(&meters) {}

  // Call it for each small step. It throws once the run is being stopped.
  void pulse(std::uint64_t steps = 1) {
    steps_ += steps;
    if (steps_ < kStepsInPulse) return;
    steps_ = 0;
    job_->pulse();
  }

  // An empty file under --tmp-dir, with no name.
  std::unique_ptr<File> new_file();
  void append(const File& file, std::string_view bytes);

 private:
  static constexpr std::uint64_t kStepsInPulse = 1 << 16;

  const Job* job_;
  Meters* meters_;
  std::optional<ScratchFolder> folder_;
  std::uint64_t steps_ = 0;
};

// Records in the order they were added. All but the last few are on disk.
template <std::size_t N>
class Tape {
 public:
  static constexpr std::size_t kBufferBytes = std::size_t{64} << 10;

  // Gives the records from `begin` up to `end`. The tape may grow meanwhile, but not move.
  class Reader {
   public:
    Reader(const Tape& tape, std::uint64_t begin, std::uint64_t end)
        : tape_(&tape), next_(begin), end_(end) {}
    explicit Reader(const Tape& tape) : Reader(tape, 0, tape.size()) {}

    // Null at the end. Valid until the next call.
    const Record<N>* next() {
      if (taken_ == held_.size()) {
        if (next_ == end_) return nullptr;
        tape_->read(next_, end_, held_);
        next_ += held_.size();
        taken_ = 0;
      }
      return &held_[taken_++];
    }

   private:
    const Tape* tape_;
    std::uint64_t next_;
    std::uint64_t end_;
    Buffer<Record<N>> held_;
    std::size_t taken_ = 0;
  };

  explicit Tape(Workspace& workspace) : workspace_(&workspace) {}

  [[nodiscard]] std::uint64_t size() const { return written_ + tail_.size(); }

  void add(const Record<N>& record) {
    tail_.push_back(record);
    if (tail_.size() < kBuffered) return;
    if (!file_) file_ = workspace_->new_file();
    workspace_->append(*file_, bytes_of(tail_.data(), tail_.size()));
    written_ += tail_.size();
    tail_.clear();
  }

 private:
  static constexpr std::uint64_t kBuffered = kBufferBytes / sizeof(Record<N>);

  // The first few from `begin` on.
  void read(std::uint64_t begin, std::uint64_t end, Buffer<Record<N>>& out) const {
    out.clear();
    if (begin >= written_) {
      out.append({tail_.data() + (begin - written_), end - begin});
    } else {
      out.resize(std::min({end - begin, written_ - begin, kBuffered}));
      file_->read_at(begin * sizeof(Record<N>),
                     {reinterpret_cast<char*>(out.data()), out.size() * sizeof(Record<N>)});
    }
    workspace_->pulse(out.size());
  }

  Workspace* workspace_;
  std::unique_ptr<File> file_;
  std::uint64_t written_ = 0;
  Buffer<Record<N>> tail_;
};

}  // namespace tokenmill
