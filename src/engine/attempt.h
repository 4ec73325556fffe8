#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <set>
#include <span>
#include <vector>

#include "engine/dedup/resolver.h"
#include "engine/job.h"
#include "engine/ledger.h"
#include "engine/output_folder.h"

namespace tokenmill {

// One process's go at a job: all tasks are brought to their end, from wherever they were left.
// Under --on-bad-file skip, tasks don't judge. A file is found to be bad from the ledger, and then
// a second pass redoes the shards that it had a part in. Under --dedup, each of the plan's tasks
// runs twice: first to sign, and then, once that is resolved, to write.
class Attempt {
 public:
  // Each runs some tasks of one phase or step, once. This is all that differs between runners.
  class Runner {
   public:
    virtual ~Runner() = default;

    virtual void run(std::span<const Task> tasks) = 0;
    virtual void resolve(std::span<const ResolveTask> tasks) = 0;
  };

  // Removes from the folder all that can't be kept, and sets the meters to what can.
  Attempt(Job& job, OutputFolder& folder, Meters& meters);

  // Adds to the job's skipped inputs, or throws Error for the first bad one.
  Ledger finish(Runner& runner);

  // How many shards are from earlier attempts. Until a phase has any, the parts of the one before
  // count.
  [[nodiscard]] std::size_t kept_shards() const;

 private:
  struct Pass {
    std::vector<Task>* tasks;
    std::vector<std::size_t> kept;  // For each task.
  };
  using Files = std::set<std::filesystem::path>;
  using Visit = std::function<void(const Task&, const std::vector<CommitRecord>&)>;

  void take_stock();
  bool take_stock_of_signing(Files& files);
  void take_stock_of(Pass& pass, Files& files, const Visit& visit);
  bool deduplicate(Runner& runner);
  Ledger run_pass(std::vector<Task>& tasks, Runner& runner) const;
  bool skip_bad_inputs(const Ledger& ledger);
  [[noreturn]] void fail_on(const Tally& tally) const;

  Job* job_;
  OutputFolder* folder_;
  Meters* meters_;
  std::vector<Task> signing_tasks_;
  Pass signing_;
  Pass writing_;
  std::size_t kept_shuffled_ = 0;
};

}  // namespace tokenmill
