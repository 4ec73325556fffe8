#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <mutex>
#include <set>

#include "gpu/device/memory.h"
#include "gpu/reads/cufile/api.h"
#include "loader/io/page_buffer.h"

namespace tokenmill::gpu {

// Stands in for cuFile while it lives, on the emulator or a GPU, and checks how it is used.
class MockCuFile {
 public:
  explicit MockCuFile(Device& device) : bounce_(device, 1 << 20), stream_(device.borrow_stream(0)) {
    self = this;
  }
  MockCuFile(const MockCuFile&) = delete;
  MockCuFile& operator=(const MockCuFile&) = delete;
  ~MockCuFile() {
    EXPECT_EQ(handles.size(), 0U) << "files stayed registered";
    EXPECT_EQ(memory_, nullptr) << "memory stayed registered";
  }

  int version = 1150;
  CuFileProperties properties{};
  int open_code = 0;
  int file_code = 0;
  int memory_code = 0;
  ssize_t read_failure = 0;
  std::size_t most_bytes = 1 << 20;  // Of a read.
  bool alters_bytes = false;
  // Which of its counters a read goes to, if any.
  std::uint64_t CuFileGpuCounters::* counter = &CuFileGpuCounters::driver_reads;

  std::set<void*> handles;
  std::size_t registrations = 0;

  CuFileApi api{.open_driver = [] { return CuFileStatus{self->open_code, 0}; },
                .get_properties =
                    [](CuFileProperties* out) {
                      *out = self->properties;
                      return CuFileStatus{};
                    },
                .register_file =
                    [](void** handle, CuFileDescription* file) {
                      if (self->file_code != 0) return CuFileStatus{self->file_code, 0};
                      ++self->registrations;
                      self->handles.insert(*handle = new int(file->descriptor));
                      return CuFileStatus{};
                    },
                .deregister_file =
                    [](void* handle) {
                      EXPECT_EQ(self->handles.erase(handle), 1U);
                      delete static_cast<int*>(handle);
                    },
                .register_memory =
                    [](const void* base, std::size_t bytes, int) {
                      if (self->memory_code == 0) self->memory_ = base;
                      self->memory_bytes_ = bytes;
                      return CuFileStatus{self->memory_code, 0};
                    },
                .deregister_memory =
                    [](const void* base) {
                      EXPECT_EQ(base, self->memory_);
                      self->memory_ = nullptr;
                      return CuFileStatus{};
                    },
                .read = [](void* handle, void* base, std::size_t bytes, off_t offset,
                           off_t to) { return self->read(handle, base, bytes, offset, to); },
                .get_version =
                    [](int* out) {
                      *out = self->version;
                      return CuFileStatus{};
                    },
                .set_statistics_level =
                    [](int level) {
                      self->level_ = level;
                      return CuFileStatus{};
                    },
                .start_statistics = [] { return CuFileStatus{}; },
                .get_statistics =
                    [](void* out) {
                      if (self->level_ != 3) return CuFileStatus{5022, 0};
                      std::memcpy(
                          static_cast<char*>(out) + CuFileCounters::offset_in(self->version),
                          &self->counters_, sizeof(CuFileCounters));
                      return CuFileStatus{};
                    }};

 private:
  ssize_t read(void* handle, void* base, std::size_t bytes, off_t offset, off_t to) {
    const std::scoped_lock lock(mutex_);
    errno = EIO;
    if (read_failure != 0) return read_failure;
    EXPECT_TRUE(memory_code != 0 || base == memory_);
    EXPECT_LE(to + bytes, memory_bytes_);
    // The real one would bounce such a read through a buffer.
    EXPECT_EQ((reinterpret_cast<std::uintptr_t>(base) | bytes | offset | to) % 4096, 0U);
    const ssize_t count =
        ::pread(*static_cast<int*>(handle), pages_, std::min(bytes, most_bytes), offset);
    if (count <= 0) return count;
    if (alters_bytes) pages_[count - 1] ^= 1;
    std::memcpy(bounce_.on_host().data(), pages_, count);
    stream_->copy(static_cast<char*>(base) + to, bounce_.span().address(), count);
    stream_->finish();
    if (counter != nullptr) ++(counters_.gpus[1].*counter);
    return count;
  }

  static inline MockCuFile* self = nullptr;

  std::mutex mutex_;
  loader::PageBuffer buffer_;
  char* pages_ = buffer_.room_for(1 << 20);
  PinnedArray<char> bounce_;
  std::unique_ptr<Stream> stream_;
  const void* memory_ = nullptr;
  std::size_t memory_bytes_ = 0;
  int level_ = 0;
  CuFileCounters counters_{.gpu_count = 2, .gpus = {}};
};

}  // namespace tokenmill::gpu
