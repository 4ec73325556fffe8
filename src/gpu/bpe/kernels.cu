#include "gpu/bpe/gather_kernels.h"
#include "gpu/bpe/merge_kernel.h"
#include "gpu/bpe/split_kernel.h"
#include "gpu/cuda/kernel.h"

namespace tokenmill::gpu {

TOKENMILL_KERNEL(SplitText);
TOKENMILL_KERNEL(MergePieces);
TOKENMILL_KERNEL(CountTiles);
TOKENMILL_KERNEL(GatherTiles);
TOKENMILL_KERNEL(DeliverResult);

}  // namespace tokenmill::gpu
