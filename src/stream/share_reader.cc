#include "stream/share_reader.h"

#include <utility>

namespace tokenmill::stream {

void ShareReader::skip_to(std::uint64_t record) {
  if (record == position_) return;
  position_ = record;
  pool_->want_from(*feed_, record);
}

const Record* ShareReader::next(const Poll& poll) {
  for (;;) {
    if (portion_->error) std::rethrow_exception(portion_->error);
    while (next_ < portion_->records.size()) {
      const Record& record = portion_->records[next_++];
      if (records_before_ + record.number < position_) continue;
      position_ = records_before_ + record.number + 1;
      return &record;
    }
    if (portion_->is_last) return nullptr;
    const std::unique_ptr<Portion> used = std::exchange(portion_, pool_->take(feed_, poll));
    records_before_ += used->all_records;
    lines_before_ += used->lines;
    next_ = 0;
    unparsed_.all += portion_->unparsed.all;
    unparsed_.own += portion_->unparsed.own;
    if (unparsed_.first) continue;
    unparsed_.first = portion_->unparsed.first;
    if (unparsed_.first) unparsed_.first->line += lines_before_;
  }
}

}  // namespace tokenmill::stream
