#include "stream/shuffle_buffer.h"

#include <algorithm>

namespace tokenmill::stream {

using loader::PackedRows;

void ShuffleBuffer::start(const Rows& rest) {
  tokens_.clear();
  tokens_.append(rest.tokens());
  rest_ = rest.pieces();
  sides_.clear();
  added_ = 0;
}

void ShuffleBuffer::add(const TokenView& document, std::uint64_t first_side) {
  const std::uint64_t at = tokens_.view().size();
  const std::uint64_t length = document.size();
  sides_.push_back({at, first_side});
  if (course_->rows_a_sample == 2) sides_.push_back({at + first_side, length - first_side});
  tokens_.append(document);
  added_ += length;
}

ShuffleBuffer::Packed ShuffleBuffer::pack(std::uint64_t document_key, std::uint64_t row_key) const {
  const LoaderOptions& options = course_->options.batches;
  const std::uint64_t sides = course_->rows_a_sample;
  const std::uint64_t count = sides_.size() / sides;
  std::vector<Extent> documents = rest_;
  for (std::uint64_t i = 0; i < count; ++i) {
    const std::uint64_t first = shuffled(options, document_key, count, i) * sides;
    for (std::uint64_t side = 0; side < sides; ++side) documents.push_back(sides_[first + side]);
  }

  PackedRows samples;
  PackedRows rest;
  if (options.packing == Packing::kConcat) {
    samples = concatenated(documents, rest);
  } else if (options.packing == Packing::kPad) {
    samples = loader::unpacked(documents, sides);
  } else {
    samples =
        (sides == 2 ? loader::best_fit_pairs : loader::best_fit)(documents, course_->capacity());
  }
  return {.rows = Rows(tokens_.view(), in_order(samples, row_key)),
          .rest = rest.ends.empty() ? Rows() : Rows(tokens_.view(), rest)};
}

PackedRows ShuffleBuffer::concatenated(const std::vector<Extent>& documents,
                                       PackedRows& rest) const {
  const std::uint64_t capacity = course_->capacity();
  // With shifted labels, a row's last token is also the first of the next.
  const std::uint64_t overlap = capacity - course_->options.batches.seq_len;
  PackedRows rows;
  std::uint64_t filled = 0;
  for (Extent left : documents) {
    while (left.length > 0) {
      const std::uint64_t length = std::min(left.length, capacity - filled);
      rest.extents.push_back({left.begin, length});
      filled += length;
      const std::uint64_t used = filled == capacity ? length - overlap : length;
      left = {left.begin + used, left.length - used};
      if (filled < capacity) continue;
      rows.extents.insert(rows.extents.end(), rest.extents.begin(), rest.extents.end());
      rows.ends.push_back(rows.extents.size());
      rest.extents.clear();
      filled = 0;
    }
  }
  if (filled > 0) rest.ends.push_back(rest.extents.size());
  return rows;
}

// A sample of pairs, whose sides come in turn, becomes two rows.
PackedRows ShuffleBuffer::in_order(const PackedRows& samples, std::uint64_t key) const {
  const std::uint64_t sides = course_->rows_a_sample;
  PackedRows rows;
  rows.extents.reserve(samples.extents.size());
  for (std::uint64_t i = 0; i < samples.ends.size(); ++i) {
    const std::uint64_t sample = shuffled(course_->options.batches, key, samples.ends.size(), i);
    const std::size_t begin = sample == 0 ? 0 : samples.ends[sample - 1];
    for (std::uint64_t side = 0; side < sides; ++side) {
      for (std::size_t at = begin + side; at < samples.ends[sample]; at += sides) {
        rows.extents.push_back(samples.extents[at]);
      }
      rows.ends.push_back(rows.extents.size());
    }
  }
  return rows;
}

}  // namespace tokenmill::stream
