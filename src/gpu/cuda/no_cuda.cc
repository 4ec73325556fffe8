#include "gpu/cuda/cuda_device.h"
#include "tokenmill/error.h"

namespace tokenmill::gpu {

std::unique_ptr<Device> new_cuda_device(int) {
  throw Error(
      "this tokenmill was built without CUDA, so it can't use a GPU; leave the device out, or "
      "install it again with nvcc on PATH");
}

}  // namespace tokenmill::gpu
