#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <set>
#include <string_view>
#include <vector>

#include "engine/dedup/signed_corpus.h"

namespace tokenmill {

// In the order they run.
enum class ResolveStep : std::uint8_t {
  kExact,       // A share of the hashes, to verdicts.
  kBands,       // A share of the band keys, to links.
  kClusters,    // All links, to verdicts.
  kSift,        // A part's paragraphs, less those of the documents that have a verdict.
  kParagraphs,  // A share of those, to verdicts.
};

// For the progress bar.
std::string_view doing(ResolveStep step);

// Plain numbers, so that it can be sent anywhere.
struct ResolveTask {
  ResolveStep step = ResolveStep::kExact;
  std::uint64_t number = 0;
};

// A document's number, what is wrong with it, and the line of the document that it repeats.
using Verdict = Record<3>;
inline constexpr std::uint64_t kExactCopy = 0;
inline constexpr std::uint64_t kNearCopy = 1;
inline constexpr std::uint64_t kFirstParagraph = 2;  // And so on, for each that is to be cut.

// The second phase of --dedup: from the signed corpus to verdicts. A task leaves one bucket file
// and a commit record. What is in that file depends on neither the workers nor their memory, so
// each task is kept or done again by itself.
class Resolver {
 public:
  Resolver(const Job& job, SignedCorpus corpus);

  [[nodiscard]] const SignedCorpus& corpus() const { return corpus_; }
  // Those that this job needs, in order.
  [[nodiscard]] std::vector<ResolveStep> steps() const;
  // These need all earlier steps to have been taken up.
  [[nodiscard]] std::vector<ResolveTask> tasks(ResolveStep step) const;
  [[nodiscard]] std::uint64_t bytes_to_read(ResolveStep step) const;
  // Does nothing if the task is done. Any number of threads may call it.
  void run(ResolveTask task, Meters& meters) const;
  // Once the step's tasks are done.
  void take_up(ResolveStep step);

  // Adds the files and commit records of the tasks that are done.
  void add_kept_files(std::set<std::filesystem::path>& files) const;
  // In no order. Those of the steps that have been taken up.
  void read_verdicts(std::uint64_t part, const std::function<void(const Verdict&)>& take) const;

 private:
  class Run;

  [[nodiscard]] const std::vector<WorkFile>& inputs_of(ResolveStep step) const;
  [[nodiscard]] std::vector<CommitRecord> kept_records(ResolveTask task) const;
  [[nodiscard]] std::uint64_t task_count(ResolveStep step) const;
  [[nodiscard]] const std::vector<WorkFile>& outputs(ResolveStep step) const {
    return outputs_.at(static_cast<std::size_t>(step));
  }

  const Job* job_;
  SignedCorpus corpus_;
  std::array<std::vector<WorkFile>, 5> outputs_;
};

}  // namespace tokenmill
