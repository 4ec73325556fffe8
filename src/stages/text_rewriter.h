#pragma once

#include <cstddef>
#include <utility>

#include "base/batch.h"
#include "simd/kernels.h"

namespace tokenmill {

// For a stage that changes texts.
class TextRewriter {
 public:
  // Calls `rewrite(row, out)` for each kept row. It appends valid UTF-8 and returns true, or
  // returns false to leave the text as it is. A row that it drops keeps its text, and one that is
  // left with none is dropped as "empty".
  template <typename Rewrite>
  void run(Batch& batch, const Rewrite& rewrite) {
    out_.clear();
    for (std::size_t i = 0; i < batch.rows.size(); ++i) {
      Row& row = batch.rows[i];
      const std::size_t start = out_.values.size();
      const bool changed = row.dropped == nullptr && rewrite(i, out_.values);
      if (changed && row.dropped == nullptr && out_.values.size() == start) row.dropped = "empty";
      if (!changed || row.dropped != nullptr) {
        out_.values.resize(start);
        out_.values.append(batch.text_of(i));
      }
      out_.end_row();
    }
    out_.values.room_for(simd::kPadding);
    std::swap(batch.text, out_);
  }

 private:
  Column<char> out_;
};

}  // namespace tokenmill
