#include "gpu/cuda/kernel.h"
#include "gpu/reads/move_bytes.h"
#include "gpu/reads/queue/kernels.h"

namespace tokenmill::gpu {

TOKENMILL_KERNEL(ScatterBytes);
TOKENMILL_KERNEL(FindPages);
TOKENMILL_KERNEL(AwaitPages);
TOKENMILL_KERNEL(FillPages);
TOKENMILL_KERNEL(CopyPieces);

}  // namespace tokenmill::gpu
