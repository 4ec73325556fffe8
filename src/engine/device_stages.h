#pragma once

#include <functional>
#include <string>

#include "engine/job.h"
#include "engine/prepare.h"

namespace tokenmill {

// Sets Job::accelerator, if --device names one, and makes the batches larger for it.
void open_device_for(const EngineParts& parts, Job& job);

// For a job with all its stages. Warns if tokenizing has to stay on the CPU, and throws UsageError
// if everything does.
void move_stages_to_device(const EncodeOptions& encoding,
                           const std::function<void(const std::string&)>& warn, Job& job);

}  // namespace tokenmill
