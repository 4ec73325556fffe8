#pragma once

#include <condition_variable>
#include <cstddef>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace tokenmill::loader {

// Keeps several blocking reads under way at once. One thread at a time may use it.
class ReadThreads {
 public:
  using Read = std::function<void(std::size_t)>;

  // With the caller's, which takes part.
  explicit ReadThreads(std::size_t threads);
  ReadThreads(const ReadThreads&) = delete;
  ReadThreads& operator=(const ReadThreads&) = delete;
  ~ReadThreads() { stop(); }

  // Calls read(0) to read(count - 1). It starts no more after a failure, and throws that when none
  // is under way any longer.
  void run(std::size_t count, const Read& read);

 private:
  void take_part(std::unique_lock<std::mutex>& lock);
  void stop();

  std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable is_idle_;
  const Read* read_ = nullptr;
  std::size_t count_ = 0;
  std::size_t started_ = 0;
  std::size_t ended_ = 0;
  std::exception_ptr failure_;
  bool is_stopped_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace tokenmill::loader
