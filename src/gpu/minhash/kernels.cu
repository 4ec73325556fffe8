#include "gpu/cuda/kernel.h"
#include "gpu/minhash/minhash_kernels.h"

namespace tokenmill::gpu {

TOKENMILL_KERNEL(LowerMinima);
TOKENMILL_KERNEL(MakeBandKeys);

}  // namespace tokenmill::gpu
