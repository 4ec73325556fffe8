#pragma once

#include <functional>
#include <string>

#include "gpu/reads/device_reader.h"
#include "loader/io/random_reads.h"

// The measurement of `tokenmill bench io --device`. docs/bench.md has the method.

namespace tokenmill::gpu {

struct DeviceReadFigures {
  loader::ReadFigures reads;  // Its fall-backs qualify the figures, and don't void them.
  ReadStats stats;            // Of the timed reads alone.
  std::string refusal{};      // If there is one, there are no figures.
};

// Each read takes `trial.depth` blocks, and the next starts when it is finished. `trial.io` says
// how the files are opened. The first and the last read are compared with the CPU's, outside the
// time.
DeviceReadFigures time_device_reads(Device& device, const loader::ReadTrial& trial,
                                    const ReaderOptions& options,
                                    const std::function<void()>& poll);

}  // namespace tokenmill::gpu
