#include "engine/side_by_side.h"

#include <exception>
#include <memory>
#include <utility>

#include "base/cpus.h"
#include "engine/scheduler.h"

namespace tokenmill {
namespace {

struct Stopped : std::exception {};

// A task that is all in its one read().
class Call final : public TaskRun {
 public:
  explicit Call(std::function<void()> call) : call_(std::move(call)) {}
  bool read(Parcel&) override {
    call_();
    return false;
  }
  void commit(const Parcel&) override {}

 private:
  std::function<void()> call_;
};

}  // namespace

void SideBySide::run(std::size_t count, const std::function<void(std::size_t)>& work,
                     const std::function<void()>& tick) {
  const auto tick_or_stop = [&] {
    try {
      tick();
    } catch (...) {
      stopping_ = true;
      throw;
    }
  };
  run_tasks({.tasks = count,
             .open = [&](std::size_t i) { return std::make_unique<Call>([&work, i] { work(i); }); },
             .new_processor = [] { return [](Parcel&) {}; },
             .tick = tick_or_stop},
            usable_cpus());
}

void SideBySide::stop_if_asked() const {
  if (stopping_) throw Stopped();
}

}  // namespace tokenmill
