#include "gpu/cuda/kernel.h"
#include "gpu/device/prefix_sums_kernels.h"

namespace tokenmill::gpu {

TOKENMILL_KERNEL(SumTiles);
TOKENMILL_KERNEL(SumWithinTiles);

}  // namespace tokenmill::gpu
