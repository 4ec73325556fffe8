#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "engine/job.h"
#include "engine/prepare.h"

namespace tokenmill {

// A job with all that the options alone decide: how to read, and how to curate. It opens no input
// and doesn't touch the output folder, so every process of a run can make its own. plan_inputs()
// adds the rest but for the folder. `tokenizer` is null to write the text, and must outlive the
// job.
std::unique_ptr<Job> new_job(const Tokenizer* tokenizer, const PrepareOptions& options,
                             const EngineParts& parts,
                             const std::function<void(const std::string&)>& warn);

// Adds the last stages, once it is known what the inputs hold. `schemas` are as in Job.
void complete_job(std::vector<std::string> schemas, const EngineParts& parts,
                  const std::function<void(const std::string&)>& warn, Job& job);

}  // namespace tokenmill
