#include "gpu/batches/field_kernels.h"
#include "gpu/batches/order_kernels.h"
#include "gpu/cuda/kernel.h"

namespace tokenmill::gpu {

TOKENMILL_KERNEL(WidenRows);
TOKENMILL_KERNEL(CountSequences);
TOKENMILL_KERNEL(SumSequences);
TOKENMILL_KERNEL(ListSequences);
TOKENMILL_KERNEL(LocateRows);

}  // namespace tokenmill::gpu
