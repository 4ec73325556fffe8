#pragma once

#include <chrono>
#include <cstdint>
#include <exception>
#include <future>
#include <memory>
#include <thread>
#include <vector>

#include "gpu/reads/queue/page_supply.h"
#include "gpu/reads/read_path.h"

namespace tokenmill::gpu {

// The CPU thread that answers the GPU, with a mailbox for each slot. It sleeps unless a round is
// expected. It never calls CUDA or Python, since a thread that holds their locks, as in cudaFree,
// may be waiting for the kernel that waits for this one.
class PageServer {
 public:
  struct Served {
    std::uint64_t host_hits = 0;
    std::exception_ptr failure{};
  };

  PageServer(Device& device, const ReaderOptions& options, const PartLimits& limits,
             std::shared_ptr<loader::Warnings> warnings);
  PageServer(const PageServer&) = delete;
  PageServer& operator=(const PageServer&) = delete;
  // A thread that is stuck in a read for longer than the GPU's patience is left behind.
  ~PageServer();

  [[nodiscard]] Mailbox mailbox(std::size_t slot) const;

  // Before the round's kernels are launched, and in their order.
  void expect(std::size_t slot, std::uint64_t serial, std::vector<PagedFile> files);
  // After they have ended. It doesn't wait: what the server does for that round later is harmless.
  Served withdraw(std::size_t slot);

 private:
  class Work;

  std::shared_ptr<Work> work_;
  std::chrono::milliseconds patience_;
  std::future<void> ended_;
  std::thread thread_;
};

}  // namespace tokenmill::gpu
