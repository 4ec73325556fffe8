#include <algorithm>
#include <map>
#include <utility>

#include "stream/accounts.h"
#include "stream/chunk.h"
#include "stream/share_reader.h"
#include "stream/shuffle_buffer.h"

namespace tokenmill::stream {
namespace {

using loader::hash;
using loader::Wide;

// Shares that are opened ahead of their window, for each thread: small files keep them all busy
// too.
constexpr std::uint64_t kSharesAhead = 4;

class ChunkMaker final : public ChunkSource {
 public:
  explicit ChunkMaker(const Course& course) : course_(&course), buffer_(course), pool_(course) {}

  Chunk chunk_at(const Cursor& cursor, const Poll& poll) override {
    try {
      return make(cursor, poll);
    } catch (...) {
      readers_.clear();
      throw;
    }
  }

 private:
  Chunk make(const Cursor& cursor, const Poll& poll) {
    Chunk chunk{.next = cursor};
    Cursor& next = chunk.next;
    const std::uint64_t key = course_->epoch_key(cursor.lap, cursor.epoch);
    if (std::exchange(epoch_key_, key) != key) readers_.clear();

    buffer_.start(cursor.rest);
    while (next.window < course_->windows() && read_window(chunk, poll)) {
      ++next.window;
      next.lanes.clear();
    }
    if (next.window == course_->windows()) {
      check_epoch(*course_, next);
      readers_.clear();
      ++next.epoch;
      next.window = 0;
      next.documents_before_epoch = next.counts.documents;
    }

    auto [rows, rest] =
        buffer_.pack(hash(hash(key, 1), cursor.chunk), hash(hash(key, 2), cursor.chunk));
    chunk.rows = std::move(rows);
    next.rest = std::move(rest);
    ++next.chunk;
    add_findings(*course_, chunk);
    return chunk;
  }

  // Returns whether it reached the window's end before the buffer was full.
  bool read_window(Chunk& chunk, const Poll& poll) {
    std::vector<Lane>& lanes = chunk.next.lanes;
    const std::uint64_t start = course_->window_start(chunk.next.window);
    lanes.resize(course_->window_start(chunk.next.window + 1) - start);
    std::vector<Turn> turns = line_up(start, lanes);
    while (!turns.empty()) {
      if (buffer_.is_full()) return false;
      const auto turn = std::ranges::min_element(turns, is_behind);
      take_record(*turn->reader, *turn->lane, chunk, poll);
      if (!turn->lane->ended) continue;
      readers_.erase(start + (turn->lane - lanes.data()));
      turns.erase(turn);
    }
    return true;
  }

  struct Turn {
    Lane* lane;
    ShareReader* reader;
    Wide weight;
  };

  // Lanes go at speeds that suit their sizes, so that they end together and the mix stays the same.
  // Tokens would be no measure of that: languages and filters change how many a byte gives.
  static bool is_behind(const Turn& one, const Turn& other) {
    const auto progress = [](const Turn& turn) {
      return turn.lane->tally.counts.records_read + turn.lane->text_bytes;
    };
    return progress(one) * other.weight < progress(other) * one.weight;
  }

  // Gives each lane a reader at its place, keeping those that only have to skip ahead.
  std::vector<Turn> line_up(std::uint64_t start, std::vector<Lane>& lanes) {
    const LoaderOptions& options = course_->options.batches;
    const std::uint64_t end = std::min<std::uint64_t>(
        start + lanes.size() + (kSharesAhead * (options.threads - 1)), course_->shares.size());
    const Lane unread;
    const auto lane_at = [&](std::uint64_t place) -> const Lane& {
      return place - start < lanes.size() ? lanes[place - start] : unread;
    };
    std::erase_if(readers_, [&](const auto& entry) {
      const auto& [place, reader] = entry;
      return place < start || place >= end || lane_at(place).ended ||
             lane_at(place).records < reader.position();
    });

    std::vector<Turn> turns;
    for (std::uint64_t place = start; place < end; ++place) {
      if (lane_at(place).ended) continue;
      const Share& share = course_->share_at(epoch_key_, place);
      const std::uint64_t from = lane_at(place).records;
      ShareReader& reader = readers_.try_emplace(place, pool_, share, from).first->second;
      reader.skip_to(from);
      if (place - start >= lanes.size()) continue;
      turns.push_back({&lanes[place - start], &reader, share.end - share.begin});
    }
    return turns;
  }

  void take_record(ShareReader& reader, Lane& lane, Chunk& chunk, const Poll& poll) {
    const Record* const record = reader.next(poll);
    if (record == nullptr) {
      end_lane(*course_, reader, lane, chunk);
      return;
    }
    account_for(*course_, reader, *record, lane, chunk);
    if (record->row.rejected || record->row.dropped != nullptr) return;
    buffer_.add(reader.portion().tokens.view().part(record->tokens), record->first_side);
  }

  const Course* course_;
  ShuffleBuffer buffer_;
  ReadingPool pool_;
  std::uint64_t epoch_key_ = 0;
  std::map<std::uint64_t, ShareReader> readers_;  // By their shares' places in the epoch.
};

}  // namespace

std::unique_ptr<ChunkSource> chunk_maker(const Course& course) {
  return std::make_unique<ChunkMaker>(course);
}

}  // namespace tokenmill::stream
