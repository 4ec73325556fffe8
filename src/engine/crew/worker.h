#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/crew/briefed_inputs.h"
#include "engine/crew/messages.h"
#include "engine/phases.h"
#include "engine/prepare.h"
#include "engine/shuffle/merge.h"

namespace tokenmill {

// The other end of a Crew: runs the orders of one driver, one at a time. All that earlier phases
// left, it reads from the output folder.
class Worker {
 public:
  struct Share {
    unsigned threads = 1;
    unsigned machine_threads = 1;  // Of all the workers that divide --memory between them.
  };

  // Takes what the driver's prepare() did. Throws Error unless this process sees the driver's
  // folder and inputs, and has its libraries.
  Worker(std::string_view briefing, const Tokenizer* tokenizer, const PrepareOptions& options,
         const EngineParts& parts, Share share);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() = default;

  // Gives `on_progress` an Account at once and then about ten times a second, and returns the last.
  std::string run(std::string_view order_bytes,
                  std::function<void(const std::string&)> on_progress);

 private:
  void check_folder() const;
  void check_libraries(std::string_view ours) const;
  void take_memory(std::uint64_t tasks);
  void examine(std::uint64_t input);
  void carry_out(const Order& order);
  void run_task(const Order& order);
  void catch_up(const Order& order);
  std::string account();

  Briefing briefing_;
  Share share_;
  std::uint64_t machine_memory_;
  std::unique_ptr<Job> job_;
  BriefedInputs inputs_;
  Meters meters_;
  std::unique_ptr<Storage> remote_;
  Storage* storage_;
  Phases phases_;
  std::size_t steps_taken_up_ = 0;
  std::optional<ShuffleMerge> merge_;

  // Those of the order under way.
  Account account_;
  std::function<void(const std::string&)> on_progress_;
};

}  // namespace tokenmill
