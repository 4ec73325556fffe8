#pragma once

#include <nanobind/nanobind.h>

#include <set>
#include <string>
#include <vector>

#include "stages/stage.h"

namespace tokenmill {

// Users' functions as stages. Made and destroyed with the GIL held, and outlives the stages.
class UserStages {
 public:
  // Each is a tokenmill._stages.UserStage.
  explicit UserStages(nanobind::list stages) : stages_(std::move(stages)) {}

  // These two need the GIL.
  [[nodiscard]] std::vector<StageSpec> specs();
  // For the manifest: each function's name and fingerprint.
  [[nodiscard]] std::string record() const;

  // Interrupts the calls under way, as Ctrl-C would on the main thread, and refuses further ones.
  void stop() noexcept;

  nanobind::list call(nanobind::handle stage, const nanobind::list& texts);

 private:
  nanobind::list stages_;
  // The GIL guards both.
  std::set<unsigned long> calling_threads_;
  bool stopped_ = false;
};

}  // namespace tokenmill
