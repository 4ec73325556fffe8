#include "gpu/device/device.h"

#include <unistd.h>

#include <atomic>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>

#include "base/quoting.h"
#include "gpu/cuda/cuda_device.h"
#include "gpu/device/emulator.h"
#include "gpu/device/span.h"
#include "tokenmill/error.h"

namespace tokenmill::gpu {
namespace {

int index_in(std::string_view name) {
  constexpr std::string_view kPrefix = "cuda:";
  if (name == "cuda") return 0;
  if (name.starts_with(kPrefix)) {
    int index = 0;
    const char* const end = name.data() + name.size();
    const auto [stop, error] = std::from_chars(name.data() + kPrefix.size(), end, index);
    if (error == std::errc{} && stop == end && index >= 0) return index;
  }
  throw UsageError("a GPU's name is cuda or cuda:N, not " + json_quoted(name));
}

bool wants_emulator() {
  const char* const value = std::getenv("TOKENMILL_EMULATE_GPU");
  return value != nullptr && std::string_view(value) == "1";
}

}  // namespace

void fault(const char* what) {
  std::fprintf(stderr, "tokenmill: GPU fault: %s\n", what);
  std::abort();
}

Device& open_device(std::string_view name) {
  static std::atomic<pid_t> opener = 0;
  static std::mutex mutex;
  // Never destroyed: tensors may outlive main(), and so may their memory.
  static auto& devices = *new std::map<int, std::unique_ptr<Device>>;

  const int index = index_in(name);
  if (const pid_t pid = opener; pid != 0 && pid != getpid()) {
    throw Error(
        "CUDA doesn't work in a process forked from one that has used it; start processes with "
        "\"spawn\", or use the GPU in the first process only");
  }
  const std::scoped_lock lock(mutex);
  const bool is_emulated = wants_emulator();
  std::unique_ptr<Device>& device = devices[is_emulated ? -1 : index];
  if (!device) device = is_emulated ? new_emulator() : new_cuda_device(index);
  opener = getpid();
  return *device;
}

}  // namespace tokenmill::gpu
