#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "engine/crew/crew.h"
#include "engine/crew/messages.h"
#include "engine/report.h"

namespace tokenmill {

// The driver's side: hands tasks to a crew, again if a worker is lost, and adds up the accounts.
class Dispatcher {
 public:
  // A task that outlives this many workers is likely what kills them.
  static constexpr unsigned kMostAttempts = 4;

  Dispatcher(const Job& job, Meters& meters, Crew& crew,
             std::function<void(const std::string&)> warn);

  // Starts the crew if need be. Fails as run_tasks() does, with the first error in input order, and
  // can't be used after that. Either way, no worker may write once it returns. Returns what the
  // tasks gave as Account::logs.
  std::vector<FileSummary> run(Order tasks, const std::function<void()>& tick);

  [[nodiscard]] const CrewFacts& facts() const { return facts_; }

 private:
  class Round;

  void start();

  const Job* job_;
  Meters* meters_;
  Crew* crew_;
  std::function<void(const std::string&)> warn_;
  std::vector<std::uint64_t> idle_;  // In the order that they were last heard from.
  CrewFacts facts_;
};

}  // namespace tokenmill
