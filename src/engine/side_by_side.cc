#include "engine/side_by_side.h"

#include <memory>
#include <utility>

#include "base/cpus.h"

namespace tokenmill {
namespace {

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

Work calls(std::size_t count, std::function<void(std::size_t)> call, std::function<void()> tick) {
  const auto open = [call = std::move(call)](std::size_t i) {
    return std::make_unique<Call>([call, i] { call(i); });
  };
  return {.tasks = count,
          .open = open,
          .new_processor = [] { return [](Parcel&) {}; },
          .tick = std::move(tick)};
}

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
  run_tasks(calls(count, work, tick_or_stop), usable_cpus());
}

void SideBySide::stop_if_asked() const {
  if (stopping_) throw Stopped();
}

}  // namespace tokenmill
