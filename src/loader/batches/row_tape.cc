#include "loader/batches/row_tape.h"

#include <algorithm>

#include "base/bytes.h"

namespace tokenmill::loader {
namespace {

enum class Method : std::uint32_t { kAddTokens, kMaskLabels, kCountTruncated, kEndRow };

std::uint64_t padding_after(std::uint64_t bytes) { return -bytes % 8; }

}  // namespace

// Its data follows it. The tape ends with where each row starts, from the last row to the first.
struct RowTape::Call {
  Method method;
  std::uint32_t type = 0;
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;
};

void RowTape::add(const Call& call, std::string_view data) {
  Call sized = call;
  sized.bytes = data.size() + padding_after(data.size());
  constexpr char kZeros[8]{};
  bytes_.append(bytes_of(&sized));
  bytes_.append(data);
  bytes_.append(bytes_of(kZeros, padding_after(data.size())));
}

std::uint64_t RowTape::add_tokens(const void* stored, TokenType type, std::uint64_t count) {
  filled_ += count;
  add({Method::kAddTokens, static_cast<std::uint32_t>(type), count},
      with_token_type(
          type, [&]<typename T>(T) { return bytes_of(static_cast<const T*>(stored), count); }));
  return largest_id(stored, type, count);
}

void RowTape::mask_labels(std::span<const std::uint8_t> marks) {
  add({.method = Method::kMaskLabels, .count = marks.size()}, bytes_of(marks.data(), marks.size()));
}

void RowTape::count_truncated(std::uint64_t tokens) {
  if (tokens != 0) add({.method = Method::kCountTruncated, .count = tokens}, "");
}

void RowTape::end_row(std::span<const std::uint64_t> starts) {
  add({.method = Method::kEndRow, .count = starts.size()}, bytes_of(starts.data(), starts.size()));
  rows_.push_back(bytes_.size());
  filled_ = 0;
}

std::string_view RowTape::finish() {
  std::ranges::reverse(rows_);
  bytes_.append(bytes_of(rows_.data(), rows_.size()));
  return {bytes_.data(), bytes_.size()};
}

void RowTape::play(std::string_view tape, std::uint64_t row, RowWriter& writer) {
  for (auto at = number_at<std::uint64_t>(tape, tape.size() - (8 * (row + 1)));;) {
    const auto call = number_at<Call>(tape, at);
    const void* const data = &tape[at + sizeof(Call)];
    at += sizeof(Call) + call.bytes;
    switch (call.method) {
      case Method::kAddTokens:
        writer.add_checked_tokens(data, static_cast<TokenType>(call.type), call.count);
        break;
      case Method::kMaskLabels:
        writer.mask_labels({static_cast<const std::uint8_t*>(data), call.count});
        break;
      case Method::kCountTruncated:
        writer.count_truncated(call.count);
        break;
      case Method::kEndRow:
        writer.end_row({static_cast<const std::uint64_t*>(data), call.count});
        return;
    }
  }
}

}  // namespace tokenmill::loader
