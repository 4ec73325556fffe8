#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <utility>

#include "engine/prepare.h"
#include "python_host.h"
#include "python_renderer.h"
#include "user_stages.h"

namespace tokenmill {

// What Python lends to the engine, in the driver and in a worker alike.
class LentParts {
 public:
  LentParts(const std::string& libraries, nanobind::object readers, nanobind::list stages)
      : readers_(std::move(readers)),
        stage_list_(std::move(stages)),
        host_(readers_),
        renderer_(readers_),
        stages_(stage_list_),
        parts_{.libraries = libraries,
               .host = &host_,
               .user_stages = stages_.specs(),
               .user_stages_record = stages_.record(),
               .renderer = &renderer_} {}

  [[nodiscard]] const EngineParts& parts() const { return parts_; }

  // Asks the threads that are in Python to come back, for good.
  void stop() noexcept {
    host_.stop();
    stages_.stop();
  }

  template <typename Step>
  void or_stop(const Step& step) {
    try {
      step();
    } catch (...) {
      stop();
      throw;
    }
  }

 private:
  nanobind::object readers_;
  nanobind::list stage_list_;
  PythonHost host_;
  PythonRenderer renderer_;
  UserStages stages_;
  EngineParts parts_;
};

}  // namespace tokenmill
