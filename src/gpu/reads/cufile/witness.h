#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "gpu/reads/cufile/api.h"

namespace tokenmill::gpu {

// Finds out how cuFile reads, since it falls back to compatibility mode in silence. Only its own
// count of each read can show that they were direct: a loaded driver or an accepted file doesn't.
class CuFileWitness {
 public:
  struct Verdict {
    std::string mode;  // As in ReadStats.
    std::string evidence;
  };

  // After the driver is open, and before any read. `api` must outlive it.
  explicit CuFileWitness(const CuFileApi& api);

  // For so many reads since.
  [[nodiscard]] Verdict verdict(std::uint64_t reads) const;

 private:
  struct Counts {
    std::uint64_t direct = 0;
    std::uint64_t posix = 0;
  };

  // Those of the whole process.
  [[nodiscard]] std::optional<Counts> counts() const;
  [[nodiscard]] bool has_no_direct_route() const;

  const CuFileApi* api_;
  int version_ = 0;
  std::optional<Counts> before_;
};

}  // namespace tokenmill::gpu
