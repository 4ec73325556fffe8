#pragma once

#include <cstdint>
#include <memory>

#include "stream/reading_pool.h"

namespace tokenmill::stream {

// This rank's records of one share, one at a time.
class ShareReader {
 public:
  // Starts at record `from` of the shard. `pool` and `share` must outlive this.
  ShareReader(ReadingPool& pool, const Share& share, std::uint64_t from)
      : pool_(&pool), share_(&share), feed_(pool.open(share, from)), position_(from) {}
  ShareReader(const ShareReader&) = delete;
  ShareReader& operator=(const ShareReader&) = delete;
  ~ShareReader() { pool_->close(feed_); }

  [[nodiscard]] const Share& share() const { return *share_; }
  // The number in the shard of the first record that may still come.
  [[nodiscard]] std::uint64_t position() const { return position_; }
  // Not backwards.
  void skip_to(std::uint64_t record);

  // Null at the end, or at a fault. Otherwise it is in portion(), until the next call.
  const Record* next(const Poll& poll);
  [[nodiscard]] const Portion& portion() const { return *portion_; }
  // Those of the shard before portion().
  [[nodiscard]] std::uint64_t lines_before() const { return lines_before_; }
  // At the end: whether the shard has fewer records than were to be skipped.
  [[nodiscard]] bool fell_short() const { return records_parsed() < position_; }
  // These two count from the shard's start, wherever this began, to the end of portion().
  [[nodiscard]] std::uint64_t records_parsed() const {
    return records_before_ + portion_->all_records;
  }
  [[nodiscard]] const Unparsed& unparsed() const { return unparsed_; }

 private:
  ReadingPool* pool_;
  const Share* share_;
  std::shared_ptr<ReadingPool::Feed> feed_;
  std::uint64_t position_;
  std::unique_ptr<Portion> portion_ = std::make_unique<Portion>();
  std::size_t next_ = 0;  // In the portion's records.
  std::uint64_t records_before_ = 0;
  std::uint64_t lines_before_ = 0;
  Unparsed unparsed_;
};

}  // namespace tokenmill::stream
