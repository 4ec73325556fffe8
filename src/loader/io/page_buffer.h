#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <new>

namespace tokenmill::loader {

// O_DIRECT wants addresses, offsets and sizes in the device's blocks. This is a multiple of those.
inline constexpr std::size_t kPageBytes = 4096;

constexpr std::size_t in_whole_pages(std::size_t bytes) {
  return (bytes + kPageBytes - 1) / kPageBytes * kPageBytes;
}

// Memory that a device can read into. It shares no page with other data: after a fork, a write to
// that data could part the process from the page that the device is filling.
class PageBuffer {
 public:
  // What it held is lost.
  char* room_for(std::size_t bytes) {
    if (bytes <= capacity_) return start_.get();
    auto* const grown = static_cast<char*>(std::aligned_alloc(kPageBytes, in_whole_pages(bytes)));
    if (grown == nullptr) throw std::bad_alloc();
    start_.reset(grown);
    capacity_ = in_whole_pages(bytes);
    return grown;
  }

 private:
  std::unique_ptr<char, void (*)(void*)> start_{nullptr, std::free};
  std::size_t capacity_ = 0;
};

}  // namespace tokenmill::loader
