#include "base/cpus.h"

#include <sched.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <string>
#include <thread>

namespace tokenmill {
namespace {

std::optional<unsigned> quota_of(const std::filesystem::path& group) {
  std::int64_t quota = 0;  // Stays zero for v2's "max"; v1 says -1.
  std::int64_t period = 0;
  if (std::ifstream v2(group / "cpu.max"); v2) {
    v2 >> quota >> period;
  } else {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<unsigned>((quota + period - 1) / period);
}

}  // namespace

std::optional<unsigned> cgroup_cpu_limit(const std::filesystem::path& membership,
                                         const std::filesystem::path& root) {
  std::optional<unsigned> limit;
  std::ifstream lines(membership);
  std::string number;
  std::string controllers;
  std::string group;
  while (std::getline(lines, number, ':') && std::getline(lines, controllers, ':') &&
         std::getline(lines, group)) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) {
      continue;
    }
    // A container may see its own group as the root, so missing folders are normal.
    for (auto path = std::filesystem::path(group).relative_path();; path = path.parent_path()) {
      if (const auto quota = quota_of(root / controllers / path)) {
        limit = std::min(*quota, limit.value_or(*quota));
      }
      if (path.empty()) break;
    }
  }
  return limit;
}

unsigned usable_cpus() {
  unsigned cpus = std::max(1U, std::thread::hardware_concurrency());
  if (cpu_set_t allowed; sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
    cpus = static_cast<unsigned>(CPU_COUNT(&allowed));
  }
  return std::min(cpus, cgroup_cpu_limit("/proc/self/cgroup", "/sys/fs/cgroup").value_or(cpus));
}

}  // namespace tokenmill
