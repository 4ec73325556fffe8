#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "loader/share/shared_folder.h"
#include "loader/warnings.h"
#include "tokenmill/loader.h"

namespace tokenmill::loader {

// In pieces of work.
struct ShareStats {
  std::uint64_t made = 0;
  std::uint64_t taken = 0;  // From shared memory.
};

// Work that jobs on one machine do once between them. It is only a cache: whatever goes wrong with
// it, or with another job, a piece is made here instead. Any number of threads may use one, and no
// forked child.
class SharedWork {
 public:
  using Clock = std::chrono::steady_clock;
  using Bytes = std::shared_ptr<const MappedFile>;

  struct Piece {
    std::string_view identity;  // With the key, all that decides its bytes.
    // One of these is called. `make` returns the bytes in parts, which stay valid after it.
    std::function<void(Bytes)> take;
    std::function<std::vector<std::string_view>()> make;
  };

  // Jobs with the same key and release meet. `warnings` must outlive this.
  SharedWork(std::string_view key, Warnings& warnings, ShareLimits limits = {});

  // False once it has warned that it can't share.
  [[nodiscard]] bool is_on() const { return is_on_; }
  [[nodiscard]] ShareStats stats() const { return {made_, taken_}; }

  // False if another job is making it.
  bool try_get(const Piece& piece);
  // Waits a bounded time for a job that is making it, and `deference` for one to begin. `poll` may
  // throw to end the wait.
  void get(const Piece& piece, const std::function<void()>& poll, Clock::duration deference = {});

 private:
  bool take(const std::string& name, const Piece& piece);
  bool make_unless_claimed(const std::string& name, const Piece& piece);
  void make(const std::string& name, const Piece& piece);
  [[nodiscard]] Clock::duration patience() const;
  template <typename Step>
  void or_give_up(const Step& step);

  Warnings* warnings_;
  std::unique_ptr<SharedFolder> folder_;
  std::atomic<bool> is_on_ = true;
  std::atomic<std::uint64_t> made_ = 0;
  std::atomic<std::uint64_t> taken_ = 0;
  std::atomic<Clock::rep> making_time_ = 0;  // Of the last piece that was made here.
  std::atomic<Clock::rep> waited_ = 0;
};

}  // namespace tokenmill::loader
