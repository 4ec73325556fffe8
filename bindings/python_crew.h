#pragma once

#include <nanobind/nanobind.h>

#include "engine/crew/crew.h"

namespace tokenmill {

// A tokenmill._runners.crew.Crew, which must outlive it.
class PythonCrew final : public Crew {
 public:
  explicit PythonCrew(nanobind::handle crew) : crew_(crew) {}

  Size start(const std::string& briefing, std::uint64_t tasks) override;
  void send(std::uint64_t worker, const std::string& order) override;
  std::vector<News> wait() override;

 private:
  nanobind::handle crew_;
};

}  // namespace tokenmill
