#pragma once

#include <cstdint>
#include <memory>

#include "gpu/device/device.h"

namespace tokenmill::gpu {

// A GPU made of CPU threads, for tests. It is slow, and as awkward as the interface allows: each
// stream is a thread, a kernel's threads run on several in no fixed order, and new memory holds
// rubbish. So ThreadSanitizer sees a missing wait or event. Work given to the default stream is
// done before the call returns, since its consumer is then ordinary CPU code.
std::unique_ptr<Device> new_emulator(std::uint64_t memory_bytes = std::uint64_t{4} << 30);

}  // namespace tokenmill::gpu
