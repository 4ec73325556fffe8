// Stands in for libcufile.so.0 on the emulator, whose device memory is the host's. It is built
// against NVIDIA's header, so the product's own declarations meet the real ones here.
// MOCK_CUFILE says how it counts reads, "nvfs" or "posix"; or "refuse" refuses every file.

#include <cufile.h>
#include <unistd.h>

#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <string_view>

#include "gpu/reads/cufile/api.h"

using namespace tokenmill::gpu;

static_assert(sizeof(CuFileStatus) == sizeof(CUfileError_t));
static_assert(offsetof(CuFileStatus, code) == offsetof(CUfileError_t, err));
static_assert(sizeof(CuFileDescription) == sizeof(CUfileDescr_t));
static_assert(offsetof(CuFileDescription, descriptor) == offsetof(CUfileDescr_t, handle.fd));
static_assert(offsetof(CuFileDescription, operations) == offsetof(CUfileDescr_t, fs_ops));
static_assert(offsetof(CuFileProperties, room_to_grow) == sizeof(CUfileDrvProps_t));
static_assert(offsetof(CuFileProperties, driver_minor) ==
              offsetof(CUfileDrvProps_t, nvfs.minor_version));
static_assert(offsetof(CuFileProperties, storage_flags) ==
              offsetof(CUfileDrvProps_t, nvfs.dstatusflags));
static_assert(offsetof(CuFileProperties, feature_flags) == offsetof(CUfileDrvProps_t, fflags));
static_assert(CuFileProperties::kPeerStorage == 1U << CU_FILE_NVME_P2P_SUPPORTED);
static_assert(CuFileProperties::kPeerFeature == 1U << CU_FILE_P2P_SUPPORTED);
static_assert(sizeof(CuFileGpuCounters) == sizeof(CUfilePerGpuStats_t));
static_assert(offsetof(CuFileGpuCounters, peer_reads) ==
              offsetof(CUfilePerGpuStats_t, n_p2p_reads));
static_assert(offsetof(CuFileGpuCounters, driver_reads) ==
              offsetof(CUfilePerGpuStats_t, n_nvfs_reads));
static_assert(offsetof(CuFileGpuCounters, posix_reads) ==
              offsetof(CUfilePerGpuStats_t, n_posix_reads));
static_assert(CuFileCounters::offset_in(VERSION) == offsetof(CUfileStatsLevel3_t, num_gpus));
static_assert(CuFileCounters::offset_in(VERSION) + sizeof(CuFileCounters) ==
              sizeof(CUfileStatsLevel3_t));

namespace {

std::atomic<uint64_t> driver_reads;
std::atomic<uint64_t> posix_reads;

bool is(std::string_view mode) {
  const char* const chosen = std::getenv("MOCK_CUFILE");
  return chosen != nullptr && mode == chosen;
}

}  // namespace

CUfileError_t cuFileDriverOpen() { return {}; }
CUfileError_t cuFileBufRegister(const void*, size_t, int) { return {}; }
CUfileError_t cuFileBufDeregister(const void*) { return {}; }
CUfileError_t cuFileSetStatsLevel(int) { return {}; }
CUfileError_t cuFileStatsStart() { return {}; }
void cuFileHandleDeregister(CUfileHandle_t handle) { delete static_cast<int*>(handle); }

CUfileError_t cuFileGetVersion(int* version) {
  *version = VERSION;
  return {};
}

CUfileError_t cuFileDriverGetProperties(CUfileDrvProps_t* properties) {
  *properties = {};
  properties->nvfs.major_version = 2;
  return {};
}

CUfileError_t cuFileHandleRegister(CUfileHandle_t* handle, CUfileDescr_t* file) {
  if (is("refuse") || file->type != CU_FILE_HANDLE_TYPE_OPAQUE_FD || file->fs_ops != nullptr) {
    return {CU_FILE_IO_NOT_SUPPORTED, {}};
  }
  *handle = new int(file->handle.fd);
  return {};
}

ssize_t cuFileRead(CUfileHandle_t handle, void* base, size_t bytes, off_t offset, off_t to) {
  ++(is("nvfs") ? driver_reads : posix_reads);
  return pread(*static_cast<int*>(handle), static_cast<char*>(base) + to, bytes, offset);
}

CUfileError_t cuFileGetStatsL3(CUfileStatsLevel3_t* statistics) {
  *statistics = {};
  statistics->num_gpus = 1;
  statistics->per_gpu_stats[0].n_total_reads = driver_reads + posix_reads;
  statistics->per_gpu_stats[0].n_nvfs_reads = driver_reads;
  statistics->per_gpu_stats[0].n_posix_reads = posix_reads;
  return {};
}
