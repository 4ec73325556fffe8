#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>

namespace tokenmill {

// Asks for huge pages for as much as it can of memory that has yet to be touched.
inline void advise_huge_pages(void* start, std::size_t bytes) {
  constexpr std::size_t kPage = std::size_t{2} << 20;
  if (std::align(kPage, kPage, start, bytes) != nullptr) {
    madvise(start, bytes / kPage * kPage, MADV_HUGEPAGE);
  }
}

}  // namespace tokenmill
