#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "base/quoting.h"

namespace tokenmill::loader {

// What a loader has to tell its user, each kind once. Any thread may use it. It has no lock, since
// a fork could leave that held.
class Warnings {
 public:
  enum Kind : std::uint8_t {
    kNoRing,
    kNoDirect,
    kNoMapping,
    kSmallCache,
    kUnshared,
    kTruncates,
    kKinds
  };

  [[nodiscard]] bool has(Kind kind) const { return states_[kind] != kUnraised; }

  void raise(Kind kind, std::string_view message) {
    State unraised = kUnraised;
    if (!states_[kind].compare_exchange_strong(unraised, kRaised)) return;
    messages_[kind] = printable(message);
    states_[kind] = kUntold;
  }

  // Those raised since the last call.
  std::vector<std::string> take() {
    std::vector<std::string> untold;
    for (std::size_t kind = 0; kind < kKinds; ++kind) {
      if (states_[kind] == kUntold && states_[kind].exchange(kRaised) == kUntold) {
        untold.push_back(messages_[kind]);
      }
    }
    return untold;
  }

 private:
  enum State : std::uint8_t { kUnraised, kRaised, kUntold };

  std::array<std::atomic<State>, kKinds> states_{};
  std::array<std::string, kKinds> messages_;
};

}  // namespace tokenmill::loader
