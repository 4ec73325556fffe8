#include "loader/share/shared_work.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "engine/identity.h"

namespace tokenmill::loader {
namespace {

using namespace std::chrono_literals;

// Of the folder, and of every kind of piece.
constexpr const char* kFormatVersion = "1";

}  // namespace

template <typename Step>
void SharedWork::or_give_up(const Step& step) {
  try {
    if (is_on_) step();
  } catch (const Error& error) {
    warnings_->raise(Warnings::kUnshared,
                     std::string("share=True: this job loads unshared, since ") + error.what());
    is_on_ = false;
  }
}

SharedWork::SharedWork(std::string_view key, Warnings& warnings, ShareLimits limits)
    : warnings_(&warnings) {
  const std::string release = std::string(tokenmill_version()) + ' ' + kFormatVersion + ' ';
  or_give_up([&] {
    folder_ = std::make_unique<SharedFolder>(release + std::string(key), std::move(limits));
  });
}

bool SharedWork::try_get(const Piece& piece) {
  const std::string name = SharedFolder::name_for(piece.identity);
  return take(name, piece) || make_unless_claimed(name, piece);
}

void SharedWork::get(const Piece& piece, const std::function<void()>& poll,
                     Clock::duration deference) {
  const std::string name = SharedFolder::name_for(piece.identity);
  const Clock::time_point start = Clock::now();
  const Clock::duration longest = deference + patience();
  while (!take(name, piece)) {
    const Clock::duration waited = Clock::now() - start;
    if ((waited >= deference || !is_on_) && make_unless_claimed(name, piece)) return;
    if (waited >= longest) {
      make(name, piece);
      return;
    }
    poll();
    const auto pause = std::clamp<Clock::duration>(std::max(waited, deference) / 2, 200us, 20ms);
    std::this_thread::sleep_for(pause);
    if (waited >= deference) waited_ += pause.count();
  }
}

// A job can tell that another is slow only by its own speed, so one that keeps waiting finds it
// out.
SharedWork::Clock::duration SharedWork::patience() const {
  if (made_ > 0) return 100ms + (2 * Clock::duration(making_time_));
  return std::min<Clock::duration>(1s, 10s - Clock::duration(waited_));
}

bool SharedWork::take(const std::string& name, const Piece& piece) {
  Bytes bytes = is_on_ ? folder_->find(name) : nullptr;
  if (!bytes) return false;
  piece.take(std::move(bytes));
  ++taken_;
  return true;
}

bool SharedWork::make_unless_claimed(const std::string& name, const Piece& piece) {
  std::unique_ptr<Claim> claim;
  bool is_others = false;
  or_give_up([&] {
    claim = folder_->claim_for(name);
    is_others = !claim->take();
  });
  if (is_others) return false;
  // Its maker may have finished between the look and the claim.
  if (!take(name, piece)) make(name, piece);
  return true;
}

void SharedWork::make(const std::string& name, const Piece& piece) {
  const Clock::time_point start = Clock::now();
  const std::vector<std::string_view> parts = piece.make();
  making_time_ = (Clock::now() - start).count();
  ++made_;
  or_give_up([&] { folder_->publish(name, parts); });
}

}  // namespace tokenmill::loader
