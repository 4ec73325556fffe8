#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <type_traits>

namespace tokenmill {

// A zeroed array for random access, on huge pages where the system has them: a prefetch that misses
// the TLB is slow or dropped.
template <typename T>
class HugeArray {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  HugeArray() = default;
  explicit HugeArray(std::size_t size) : size_(size) {
    const std::size_t bytes = (size * sizeof(T) + kPage - 1) / kPage * kPage;
    void* mapped =
        mmap(nullptr, bytes + kPage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) throw std::bad_alloc();
    mapping_ = Mapping(mapped, Unmap{bytes + kPage});
    std::size_t room = bytes + kPage;
    data_ = static_cast<T*>(std::align(kPage, bytes, mapped, room));
    // Zeroing a whole huge page would cost a small table more than it gains.
    if (size * sizeof(T) >= kPage / 4) madvise(data_, bytes, MADV_HUGEPAGE);
  }

  T* data() { return data_; }
  T& operator[](std::size_t i) { return data_[i]; }
  [[nodiscard]] const T* data() const { return data_; }
  const T& operator[](std::size_t i) const { return data_[i]; }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  static constexpr std::size_t kPage = std::size_t{2} << 20;

  struct Unmap {
    std::size_t bytes;
    void operator()(void* start) const { munmap(start, bytes); }
  };
  using Mapping = std::unique_ptr<void, Unmap>;

  Mapping mapping_;
  T* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace tokenmill
