#pragma once

#include <future>
#include <utility>

namespace tokenmill {

// Starts `work` on a thread of its own, if it is worth one and there is one to be had. Otherwise
// get() does the work. The result's destructor waits for the thread.
template <typename Work>
auto meanwhile(bool worth_a_thread, Work work) {
  return std::async(
      worth_a_thread ? std::launch::async | std::launch::deferred : std::launch::deferred,
      std::move(work));
}

}  // namespace tokenmill
