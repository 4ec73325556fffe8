#pragma once

#include <filesystem>
#include <optional>

namespace tokenmill {

// How many CPUs this process may keep busy, given its affinity and its cgroups' quotas.
unsigned usable_cpus();

// The tightest CPU quota, rounded up, on the cgroups that `membership` (/proc/self/cgroup) names
// under `root` (/sys/fs/cgroup), and on their ancestors. Knows cgroups v1 and v2.
std::optional<unsigned> cgroup_cpu_limit(const std::filesystem::path& membership,
                                         const std::filesystem::path& root);

}  // namespace tokenmill
