#include "gpu/reads/cufile/witness.h"

#include <cstring>
#include <vector>

namespace tokenmill::gpu {

CuFileWitness::CuFileWitness(const CuFileApi& api) : api_(&api) {
  if (api.get_version == nullptr || api.get_version(&version_).code != 0) return;
  if (CuFileCounters::offset_in(version_) == 0 || api.set_statistics_level == nullptr ||
      api.start_statistics == nullptr || api.get_statistics == nullptr) {
    return;
  }
  if (api.set_statistics_level(3).code != 0) return;
  api.start_statistics();  // They may have been started before.
  before_ = counts();
}

std::optional<CuFileWitness::Counts> CuFileWitness::counts() const {
  std::vector<std::uint64_t> statistics(4096);  // Several times what it writes.
  if (api_->get_statistics(statistics.data()).code != 0) return std::nullopt;
  CuFileCounters counters{};
  std::memcpy(&counters, &statistics[CuFileCounters::offset_in(version_) / 8], sizeof(counters));
  if (counters.gpu_count > counters.gpus.size()) return std::nullopt;
  Counts sum;
  for (const CuFileGpuCounters& gpu : counters.gpus) {
    sum.direct += gpu.peer_reads + gpu.driver_reads;
    sum.posix += gpu.posix_reads;
  }
  return sum;
}

bool CuFileWitness::has_no_direct_route() const {
  CuFileProperties properties{};
  return api_->get_properties(&properties).code == 0 && properties.driver_major == 0 &&
         properties.driver_minor == 0 &&
         (properties.storage_flags & CuFileProperties::kPeerStorage) == 0 &&
         (properties.feature_flags & CuFileProperties::kPeerFeature) == 0;
}

CuFileWitness::Verdict CuFileWitness::verdict(std::uint64_t reads) const {
  if (reads == 0) return {"unknown", "nothing has been read"};
  std::string doubt =
      "only cuFile 1.15 to 1.20 is known to count its reads by mode, and this one "
      "gave no count";
  const std::optional<Counts> now = before_ ? counts() : std::nullopt;
  // Someone else may have reset them.
  if (now && before_ && now->direct >= before_->direct && now->posix >= before_->posix) {
    const std::uint64_t direct = now->direct - before_->direct;
    const std::uint64_t posix = now->posix - before_->posix;
    const std::string counted = "it counted " + std::to_string(direct) + " direct reads and " +
                                std::to_string(posix) + " through the CPU's memory";
    if (posix != 0) return {direct == 0 ? "compatibility" : "mixed", counted};
    if (direct >= reads) return {"direct", counted};
    doubt = counted + ", of " + std::to_string(reads);
  }
  if (has_no_direct_route()) {
    return {"compatibility", "it has neither the nvidia-fs driver nor PCI peer-to-peer transfers"};
  }
  return {"unknown", doubt};
}

}  // namespace tokenmill::gpu
