#pragma once

#include <cstdint>
#include <exception>
#include <string>
#include <vector>

namespace tokenmill {

// Workers in other processes, as the driver sees them. It starts them, carries bytes to and from
// each one's Worker, and replaces those that die. Only the thread that called prepare() uses it.
class Crew {
 public:
  struct Size {
    unsigned workers = 0;
    unsigned threads = 0;  // Of each.
  };

  struct News {
    enum class Kind : std::uint8_t { kReady, kProgress, kDone, kFailed, kLost };

    Kind kind = Kind::kReady;
    std::uint64_t worker = 0;    // A replacement has a new number.
    std::string text{};          // What the Worker gave; or which one was lost, and how.
    std::exception_ptr error{};  // What it threw.
  };

  virtual ~Crew() = default;

  // `tasks` is how many can run at once. Throws if a worker can't be briefed.
  virtual Size start(const std::string& briefing, std::uint64_t tasks) = 0;
  // To a worker that is ready, or whose last order is done or failed.
  virtual void send(std::uint64_t worker, const std::string& order) = 0;
  // Returns within about a tenth of a second. Throws if no more work can be hoped for.
  virtual std::vector<News> wait() = 0;
};

}  // namespace tokenmill
