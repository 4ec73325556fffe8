#include "gpu/reads/cufile/handles.h"

#include <fcntl.h>

#include <algorithm>
#include <string>

#include "base/quoting.h"
#include "gpu/reads/cufile/library.h"

namespace tokenmill::gpu {
namespace {

// O_DIRECT belongs to an open file, and by now its path may lead to another.
File opened_again(const loader::RangeReader& file) {
  try {
    return {"/proc/self/fd/" + std::to_string(file.queue_descriptor()), O_RDONLY};
  } catch (const SystemError&) {
    throw system_failure(file.path(), "open it for cuFile");
  }
}

}  // namespace

CuFileHandles::Registered::Registered(const CuFileApi& api,
                                      const std::shared_ptr<const loader::RangeReader>& file)
    : owner(file), direct(opened_again(*file)), handle(nullptr, api.deregister_file) {
  // Where this is refused, cuFile can still read in compatibility mode.
  ::fcntl(direct.descriptor(), F_SETFL, O_DIRECT);
  CuFileDescription description;
  description.descriptor = direct.descriptor();
  void* made = nullptr;
  if (const int code = api.register_file(&made, &description).code; code != 0) {
    throw Refusal(
        file_error(file->path(), "cuFile refuses it: " + cufile_problem(code) +
                                     "; move it to a disk that cuFile supports, or read it in "
                                     "another way"));
  }
  handle.reset(made);
}

std::span<void* const> CuFileHandles::of(std::span<const ReadPart::File> files) {
  ++calls_;
  // A removed file's room on the disk is then freed, and no address can mean two files.
  std::erase_if(registered_, [](const auto& entry) { return entry.second.owner.expired(); });
  handles_.clear();
  for (const ReadPart::File& file : files) {
    if (registered_.size() == most_ && !registered_.contains(file.reader.get())) {
      registered_.erase(std::ranges::min_element(
          registered_, {}, [](const auto& entry) { return entry.second.last_call; }));
    }
    Registered& entry =
        registered_.try_emplace(file.reader.get(), *api_, file.reader).first->second;
    entry.last_call = calls_;
    handles_.push_back(entry.handle.get());
  }
  return handles_;
}

}  // namespace tokenmill::gpu
