#include "loader/data/document_index.h"

#include <algorithm>
#include <bit>

#include "base/quoting.h"
#include "loader/order/permutation.h"

namespace tokenmill::loader {
namespace {

// How many documents a search looks at in one go.
constexpr std::uint64_t kFileWindow = 256;
constexpr std::uint64_t kTableWindow = 16;
constexpr std::uint64_t kDocumentsAMark = 4;
// About as far as a guess by the mean length is off, in a shard of a gigabyte.
constexpr std::uint64_t kLikelyError = 1024;

}  // namespace

DocumentIndex::DocumentIndex(const RangeReader& file, const ShardLayout& layout,
                             TableBudget& budget)
    : file_(&file),
      layout_(layout),
      budget_(&budget),
      mark_bits_(static_cast<int>(
          std::bit_width(layout.tokens / ((layout.documents / kDocumentsAMark) + 1)))) {}

DocumentIndex::~DocumentIndex() {
  if (has_table_) *budget_ += table_bytes();
}

std::int64_t DocumentIndex::table_bytes() const {
  return static_cast<std::int64_t>((8 * (layout_.documents + 1)) +
                                   (4 * ((layout_.tokens >> mark_bits_) + 2)));
}

void DocumentIndex::prefetch(std::uint64_t begin) const {
  if (has_table_) __builtin_prefetch(&table_[marks_[begin >> mark_bits_]]);
}

void DocumentIndex::request(std::uint64_t begin) const {
  if (has_table_) return;
  const auto around = [&](std::uint64_t table_at, std::uint64_t entries, std::uint64_t width) {
    const std::uint64_t guess = scaled(begin, entries, layout_.tokens);
    file_->request(table_at + (width * (guess - std::min(guess, kLikelyError))),
                   width * 2 * kLikelyError);
  };
  if (layout_.division == Division::kEnds) {
    around(0, layout_.documents, 8);
    return;
  }
  around(kIdxHeaderBytes, layout_.sequences, 4);
  around(kIdxHeaderBytes + (4 * layout_.sequences), layout_.sequences, 8);
  if (layout_.division == Division::kBoundaries) {
    around(kIdxHeaderBytes + (12 * layout_.sequences), layout_.documents, 8);
  }
}

std::span<const std::uint64_t> DocumentIndex::starts(std::uint64_t first, std::uint64_t count,
                                                     std::vector<std::uint64_t>& scratch) const {
  if (has_table_) return std::span(table_).subspan(first, count + 1);
  if (reads_++ == (layout_.documents / kFileWindow) + 1) load_table();
  scratch.resize(count + 1);
  read(first, scratch);
  return scratch;
}

std::uint64_t DocumentIndex::find(std::uint64_t begin, std::uint64_t end,
                                  std::vector<std::uint64_t>& later,
                                  std::vector<std::uint64_t>& scratch) const {
  const std::uint64_t window = has_table_ ? kTableWindow : kFileWindow;
  std::uint64_t low = 0;
  std::uint64_t high = layout_.documents;
  std::uint64_t low_token = 0;
  std::uint64_t high_token = layout_.tokens;
  if (has_table_) {
    low = marks_[begin >> mark_bits_];
    high = marks_[(begin >> mark_bits_) + 1] + 1;
    low_token = table_[low];
    high_token = table_[high];
  }
  std::uint64_t first = 0;
  std::span<const std::uint64_t> seen;
  for (unsigned tries = 0;; ++tries) {
    require(low < high);
    // Guessing by the mean length takes two or three tries. Halving bounds the worst case.
    const bool halve = tries >= 4 && tries % 2 == 0;
    const std::uint64_t guess =
        halve ? (high - low) / 2 : scaled(begin - low_token, high - low, high_token - low_token);
    const std::uint64_t count = std::min(window, high - low);
    first = std::min(low + guess - std::min(guess, count / 2), high - count);
    seen = starts(first, count, scratch);
    if (begin < seen.front()) {
      high = first;
      high_token = seen.front();
    } else if (begin >= seen.back()) {
      low = first + count;
      low_token = seen.back();
    } else {
      break;
    }
  }

  std::size_t at = std::ranges::upper_bound(seen, begin) - seen.begin();
  const std::uint64_t document = first + at - 1;
  while (seen[at] < end) {
    later.push_back(seen[at]);
    if (++at < seen.size()) continue;
    first += at - 1;
    const std::uint64_t reached = seen.back();
    seen = starts(first, std::min(window, layout_.documents - first), scratch);
    require(seen.front() == reached);
    at = 1;
  }
  return document;
}

void DocumentIndex::read(std::uint64_t first, std::span<std::uint64_t> starts) const {
  const bool to_the_end = first + starts.size() - 1 == layout_.documents;
  if (layout_.division == Division::kSequences) {
    read_sequences(first, starts);
  } else if (layout_.division == Division::kEnds) {
    starts[0] = 0;
    file_->read_values(first == 0 ? 0 : 8 * (first - 1), starts.subspan(first == 0 ? 1 : 0));
  } else {
    file_->read_values(kIdxHeaderBytes + (12 * layout_.sequences) + (8 * first), starts);
    require(std::ranges::is_sorted(starts) && starts.back() <= layout_.sequences);
    const std::uint64_t first_sequence = starts.front();
    std::vector<std::uint64_t> sequences(starts.back() - first_sequence + 1);
    read_sequences(first_sequence, sequences);
    for (std::uint64_t& start : starts) start = sequences[start - first_sequence];
  }
  file_->check_unchanged();
  require(std::ranges::is_sorted(starts) && (first != 0 || starts.front() == 0) &&
          (to_the_end ? starts.back() == layout_.tokens : starts.back() <= layout_.tokens));
}

// The lengths say again what the offsets do, which shows damage in either.
void DocumentIndex::read_sequences(std::uint64_t first, std::span<std::uint64_t> starts) const {
  const std::uint64_t width = layout_.token_bytes();
  starts.back() = layout_.tokens * width;
  file_->read_values(kIdxHeaderBytes + (4 * layout_.sequences) + (8 * first),
                     starts.first(std::min<std::size_t>(starts.size(), layout_.sequences - first)));
  std::vector<std::uint32_t> lengths(starts.size() - 1);
  file_->read_values(kIdxHeaderBytes + (4 * first), std::span(lengths));
  std::uint64_t faults = starts[0] % width;
  for (std::size_t i = 0; i < lengths.size(); ++i) {
    faults |= (starts[i + 1] - starts[i]) ^ (lengths[i] * width);
  }
  require(faults == 0);
  const int shift = std::countr_zero(width);
  for (std::uint64_t& start : starts) start >>= shift;
}

void DocumentIndex::load_table() const {
  if (layout_.documents == 0 || table_bytes() > *budget_) return;
  std::vector<std::uint64_t> table(layout_.documents + 1);
  read(0, table);
  marks_.resize((layout_.tokens >> mark_bits_) + 2);
  std::uint32_t document = 0;
  for (std::uint64_t mark = 0; mark < marks_.size(); ++mark) {
    while (document + 1 < layout_.documents && table[document + 1] <= mark << mark_bits_)
      ++document;
    marks_[mark] = document;
  }
  table_ = std::move(table);
  *budget_ -= table_bytes();
  has_table_ = true;
}

void DocumentIndex::require(bool sound) const {
  if (sound) return;
  file_->check_unchanged();
  throw file_error(file_->path(), "the index is damaged; restore it, or write the shard again");
}

}  // namespace tokenmill::loader
