#include "loader/io/read_trial.h"

#include <fcntl.h>
#include <sys/resource.h>

#include <algorithm>
#include <string>

#include "base/file.h"
#include "loader/data/guarded_mapping.h"
#include "loader/order/permutation.h"

namespace tokenmill::loader {

TrialBlocks::TrialBlocks(const ReadTrial& trial, ReadMode mode)
    : block_bytes_(trial.block_bytes), is_cold_(trial.warm_bytes == 0), key_(hash(0, trial.seed)) {
  if (block_bytes_ == 0 || trial.depth == 0) throw UsageError("a block and a depth can't be 0");
  const std::uint64_t most = is_cold_ ? kEndless : divide_up(trial.warm_bytes, block_bytes_);
  for (const std::filesystem::path& path : trial.files) {
    if (count() == most) break;
    files_.push_back(open_file(path, mode));
    firsts_.push_back(std::min(most, count() + (files_.back()->size() / block_bytes_)));
    if (is_cold_) ::posix_fadvise(File(path).descriptor(), 0, 0, POSIX_FADV_DONTNEED);
  }
  if (count() != 0) return;
  throw UsageError("no file holds a block of " + std::to_string(block_bytes_) +
                   " bytes; name larger files, or smaller blocks");
}

TrialBlocks::Place TrialBlocks::place_of(std::uint64_t block) const {
  const std::size_t file = std::ranges::upper_bound(firsts_, block) - firsts_.begin() - 1;
  return {file, (block - firsts_[file]) * block_bytes_};
}

TrialBlocks::Place TrialBlocks::place_of_read(std::uint64_t number) const {
  return place_of(is_cold_ ? permute(key_, count(), number) : hash(key_, number) % count());
}

void TrialBlocks::warm_up(const std::function<void()>& poll) const {
  const MappedReads mapped_reads;
  std::string chunk;
  for (std::size_t file = 0; file < files_.size(); ++file) {
    const std::uint64_t end = (firsts_[file + 1] - firsts_[file]) * block_bytes_;
    for (std::uint64_t at = 0; at < end; at += chunk.size()) {
      poll();
      chunk.resize(std::min(end - at, std::uint64_t{1} << 20));
      files_[file]->request(at, chunk.size());
      files_[file]->read_at(at, chunk);
    }
  }
}

Usage::Usage() {
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  for (const timeval spent : {usage.ru_utime, usage.ru_stime}) {
    cpu_seconds += static_cast<double>(spent.tv_sec) + (static_cast<double>(spent.tv_usec) * 1e-6);
  }
  device_bytes = static_cast<std::uint64_t>(usage.ru_inblock) * 512;
}

ReadFigures figures_of(const Latencies& latencies, const Usage& before, const Usage& after) {
  return {.reads = latencies.count(),
          .threads = 1,
          .seconds = std::chrono::duration<double>(after.time - before.time).count(),
          .cpu_seconds = after.cpu_seconds - before.cpu_seconds,
          .device_bytes = after.device_bytes - before.device_bytes,
          .median_latency = latencies.seconds_at(0.5),
          .p99_latency = latencies.seconds_at(0.99),
          .fallbacks = {}};
}

}  // namespace tokenmill::loader
