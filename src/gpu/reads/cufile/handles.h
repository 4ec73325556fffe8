#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "base/file.h"
#include "gpu/reads/cufile/api.h"
#include "gpu/reads/read_path.h"

namespace tokenmill::gpu {

// The files that are registered with cuFile. That is slow, so each stays so while its owner keeps
// it open, up to a number. The device must be current for every call, the destructor's too.
class CuFileHandles {
 public:
  // `api` must outlive it. `most` is at least the files of one call.
  CuFileHandles(const CuFileApi& api, std::size_t most) : api_(&api), most_(most) {}

  // A handle for each, good until the next call.
  std::span<void* const> of(std::span<const ReadPart::File> files);
  void clear() { registered_.clear(); }

 private:
  struct Registered {
    Registered(const CuFileApi& api, const std::shared_ptr<const loader::RangeReader>& file);

    std::weak_ptr<const loader::RangeReader> owner;
    File direct;
    std::unique_ptr<void, void (*)(void*)> handle;
    std::uint64_t last_call = 0;
  };

  const CuFileApi* api_;
  std::size_t most_;
  std::unordered_map<const loader::RangeReader*, Registered> registered_;
  std::vector<void*> handles_;
  std::uint64_t calls_ = 0;
};

}  // namespace tokenmill::gpu
