#include "engine/crew/briefed_inputs.h"

#include <utility>

#include "base/quoting.h"
#include "engine/identity.h"
#include "formats/host.h"

namespace tokenmill {
namespace {

Error not_shared(const std::filesystem::path& path, const std::string& problem) {
  return file_error(path, problem +
                              "; every worker needs the same inputs at the same paths, on a shared "
                              "folder or at a URL, and unchanged while the run lasts");
}

}  // namespace

BriefedInputs::BriefedInputs(const Briefing& briefing, Job& job)
    : briefing_(&briefing), job_(&job) {
  std::vector<InputFile> inputs;
  for (const Briefing::Input& input : briefing.inputs) {
    job.names.push_back(input.name);
    job.stamps.push_back(input.stamp);
    inputs.push_back({.path = input.path,
                      .bytes = input.stamp.bytes,
                      .codec = input.codec,
                      .divisible = input.divisible});
  }
  job.plan = make_plan(std::move(inputs), job.options.shard_size);
}

void BriefedInputs::examine(std::uint64_t number) {
  InputFile& input = job_->plan.inputs.at(number);
  if (input.decoding) return;
  const FileStamp& planned = job_->stamps[number];
  Location location = locate(briefing_->inputs[number]);
  if (location.stamp.sample.empty()) location.stamp.sample = planned.sample;
  if (const std::string change = input_change(planned, location.stamp); !change.empty()) {
    throw not_shared(input.path, "it is not the file that the driver saw (" + change + ')');
  }
  input = examine_input(unexamined_input(location), location.open(), job_->reading);
}

Location BriefedInputs::locate(const Briefing::Input& input) {
  if (input.found_by.empty()) {
    if (local_storage().find(input.path)) return local_file(input.path);
  } else {
    auto& listing = listings_[input.found_by];
    if (listing.empty()) {
      for (RemoteFile& file :
           host_for(job_->reading.host, input.path, "a URL").list(input.found_by)) {
        listing[file.location.path] = file.location;
      }
    }
    if (const auto found = listing.find(input.path); found != listing.end()) return found->second;
  }
  throw not_shared(input.path, "the driver sees it, but this worker doesn't");
}

}  // namespace tokenmill
