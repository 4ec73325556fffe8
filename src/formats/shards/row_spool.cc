#include "formats/shards/row_spool.h"

#include <atomic>

#include "base/batch.h"
#include "formats/shards/staging.h"

namespace tokenmill {
namespace {

constexpr std::size_t kMostHeld = std::size_t{64} << 20;
// A spool may always hold this much, which a staged file would buffer anyway.
constexpr std::size_t kLeastSpilled = std::size_t{64} << 10;

std::atomic<std::size_t> held_by_all = 0;

}  // namespace

void RowSpool::append(std::string_view bytes) {
  held_.append(bytes);
  held_by_all += bytes.size();
  if (held_by_all <= kMostHeld || held_.size() < kLeastSpilled) return;
  if (!file_) file_.emplace(staging_, name_);
  file_->append(as_text(take_held()));
}

Buffer<char> RowSpool::take() {
  if (!file_) return take_held();
  Buffer<char> all;
  all.room_for(size());
  read_back(*file_, [&all](std::string_view piece) { all.append(piece); });
  file_.reset();
  all.append(take_held());
  return all;
}

Buffer<char> RowSpool::take_held() {
  held_by_all -= held_.size();
  return std::exchange(held_, {});
}

}  // namespace tokenmill
