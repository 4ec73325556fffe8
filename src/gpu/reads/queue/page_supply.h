#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "gpu/reads/device_reader.h"
#include "gpu/reads/queue/host_cache.h"
#include "gpu/reads/queue/mailbox.h"
#include "loader/io/read_all.h"

namespace tokenmill::gpu {

struct PagedFile {
  std::shared_ptr<const loader::RangeReader> reader;
  std::uint64_t first_page;
};

// Gets pages from the host's cache, or else from their files.
class PageSupply {
 public:
  // `warnings` must outlive it.
  PageSupply(const ReaderOptions& options, loader::Warnings& warnings);

  // Puts each page somewhere in `pages`, and says where in `places`. Returns how many the cache
  // had. `after_read` may return false, which gives up with an Error.
  std::uint64_t get(std::span<const PageRequest> requests, std::span<const PagedFile> files,
                    std::span<char> pages, std::span<std::uint32_t> places,
                    const std::function<bool()>& after_read);

 private:
  void plan_read(const PagedFile& file, std::uint64_t page, std::span<char> out);

  std::uint64_t page_bytes_;
  HostCache cache_;
  std::unique_ptr<loader::ReadQueue> queue_;
  std::vector<std::uint32_t> tickets_;
  std::vector<std::uint32_t> missed_;  // Places.
  std::vector<loader::PlannedRead> reads_;
};

}  // namespace tokenmill::gpu
