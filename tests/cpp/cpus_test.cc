#include "base/cpus.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>
#include <map>
#include <string>

namespace tokenmill {
namespace {

std::optional<unsigned> limit_given(const std::map<std::string, std::string>& files) {
  const std::filesystem::path root = testing::TempDir() + "cgroup-" + std::to_string(getpid());
  for (const auto& [name, content] : files) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << content << '\n';
  }
  const auto limit = cgroup_cpu_limit(root / "self", root);
  std::filesystem::remove_all(root);
  return limit;
}

TEST(CgroupCpuLimit, IsTheTightestAmongAncestorsRoundedUp) {
  EXPECT_EQ(limit_given({{"self", "0::/a/b/c"},
                         {"a/cpu.max", "250000 100000"},
                         {"a/b/cpu.max", "800000 100000"},
                         {"a/b/c/cpu.max", "max 100000"}}),
            3);
}

TEST(CgroupCpuLimit, ReadsVersionOneInAContainer) {
  EXPECT_EQ(limit_given({{"self", "5:cpuset:/x\n4:cpu,cpuacct:/docker/abc"},
                         {"cpu,cpuacct/cpu.cfs_quota_us", "50000"},
                         {"cpu,cpuacct/cpu.cfs_period_us", "100000"}}),
            1);
}

TEST(CgroupCpuLimit, IsAbsentWithoutAQuota) {
  EXPECT_EQ(limit_given({{"self", "0::/"}, {"cpu.max", "max 100000"}}), std::nullopt);
  EXPECT_EQ(limit_given({{"self", "1:cpu:/"},
                         {"cpu/cpu.cfs_quota_us", "-1"},
                         {"cpu/cpu.cfs_period_us", "100000"}}),
            std::nullopt);
}

}  // namespace
}  // namespace tokenmill
