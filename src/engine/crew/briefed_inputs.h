#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "engine/crew/messages.h"

namespace tokenmill {

// A worker's hold on the inputs that the driver planned with. Each is opened when a task first
// needs it, and must then be the file that the driver saw.
class BriefedInputs {
 public:
  // Fills in the job's plan, names and stamps.
  BriefedInputs(const Briefing& briefing, Job& job);

  void examine(std::uint64_t number);

 private:
  Location locate(const Briefing::Input& input);

  const Briefing* briefing_;
  Job* job_;
  // By the URL that was asked for, and then by path.
  std::map<std::string, std::map<std::filesystem::path, Location>> listings_;
};

}  // namespace tokenmill
