#pragma once

#include <sys/types.h>

#include <array>
#include <cstddef>
#include <cstdint>

// What is used of NVIDIA's cuFile, declared here so that building needs none of it.
// tests/cufile_mock.cc compares these with its header.

namespace tokenmill::gpu {

struct CuFileStatus {
  int code;  // 0 for success.
  int cuda_code;
};

struct CuFileDescription {
  int kind = 1;  // A Linux file descriptor.
  union {
    int descriptor;
    void* unused = nullptr;
  };
  const void* operations = nullptr;
};

struct CuFileProperties {
  unsigned driver_major;  // Of nvidia-fs. Both are 0 without it.
  unsigned driver_minor;
  std::array<std::size_t, 2> sizes;
  unsigned storage_flags;
  unsigned control_flags;
  unsigned feature_flags;
  std::array<unsigned, 5> limits;
  std::array<std::uint64_t, 32> room_to_grow;  // Not cuFile's.

  // PCI peer-to-peer transfers, which need no nvidia-fs.
  static constexpr unsigned kPeerStorage = 1U << 11;
  static constexpr unsigned kPeerFeature = 1U << 4;
};

struct CuFileGpuCounters {
  std::array<std::uint64_t, 7> before;
  std::uint64_t peer_reads;
  std::uint64_t driver_reads;
  std::uint64_t posix_reads;  // Those of compatibility mode.
  std::array<std::uint64_t, 21> after;
};

// The end of its statistics of level 3.
struct CuFileCounters {
  std::uint32_t gpu_count;
  std::array<CuFileGpuCounters, 16> gpus;

  // Where it starts in them, which has changed before. 0 for a version that isn't known.
  static constexpr std::size_t offset_in(int version) {
    if (version < 1150 || version >= 1210) return 0;
    return version < 1190 ? 1024 : 1136;
  }
};

struct CuFileApi {
  CuFileStatus (*open_driver)();
  CuFileStatus (*get_properties)(CuFileProperties* properties);
  CuFileStatus (*register_file)(void** handle, CuFileDescription* description);
  void (*deregister_file)(void* handle);
  CuFileStatus (*register_memory)(const void* base, std::size_t bytes, int flags);
  CuFileStatus (*deregister_memory)(const void* base);
  // The bytes read; or -1, with errno; or minus one of its codes.
  ssize_t (*read)(void* handle, void* base, std::size_t bytes, off_t offset, off_t to);

  // Older versions lack these, which are then null.
  CuFileStatus (*get_version)(int* version);  // 1150 for 1.15.
  CuFileStatus (*set_statistics_level)(int level);
  CuFileStatus (*start_statistics)();
  CuFileStatus (*get_statistics)(void* level_3);
};

}  // namespace tokenmill::gpu
