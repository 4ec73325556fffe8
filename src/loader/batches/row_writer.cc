#include "loader/batches/row_writer.h"

#include <algorithm>
#include <type_traits>
#include <utility>

#include "simd/kernels.h"
#include "tokenmill/training.h"

namespace tokenmill::loader {
namespace {

#ifdef __x86_64__
template <typename Loop>
[[gnu::target("avx2"), gnu::flatten]] auto with_avx2(Loop loop) {
  return loop();
}
#endif

// Runs a loop that the compiler has vectorized for the instruction set in use. It comes by value,
// or its stores might change what it captured, and it would stay scalar.
template <typename Loop>
auto vectorized(Loop loop) {
#ifdef __x86_64__
  static const bool has_avx2 = simd::active().name == "avx2";
  if (has_avx2) return with_avx2(loop);
#endif
  return loop();
}

template <typename T, typename... Out>
void widen(const T* stored, std::uint64_t count, Out*... outs) {
  vectorized([=] {
    for (std::uint64_t i = 0; i < count; ++i) {
      const std::int64_t id = static_cast<std::make_unsigned_t<T>>(stored[i]);
      ((outs[i] = id), ...);
    }
  });
}

template <typename T>
std::uint64_t largest(const T* stored, std::uint64_t count) {
  using Unsigned = std::make_unsigned_t<T>;
  const Unsigned most = vectorized([=] {
    Unsigned so_far = 0;
    for (std::uint64_t i = 0; i < count; ++i) so_far = std::max<Unsigned>(so_far, stored[i]);
    return so_far;
  });
  // NOLINTNEXTLINE(bugprone-signed-char-misuse): a negative id is meant to stay negative.
  return static_cast<std::int64_t>(static_cast<T>(most));
}

// Each field starts on a cache line.
std::size_t field_values(const LoaderOptions& options, std::uint64_t rows) {
  return ((rows * options.seq_len) + 7) / 8 * 8;
}

}  // namespace

std::size_t batch_values(const LoaderOptions& options, std::uint64_t rows) {
  return field_values(options, rows) *
         (1 + (options.fields.labels ? 1 : 0) + (options.fields.position_ids ? 1 : 0));
}

std::uint64_t largest_id(const void* stored, TokenType type, std::uint64_t count) {
  return with_token_type(
      type, [&]<typename T>(T) { return largest(static_cast<const T*>(stored), count); });
}

RowWriter::RowWriter(const LoaderOptions& options, std::uint64_t rows, TokenId padding,
                     std::shared_ptr<BatchMemory> memory)
    : seq_len_(options.seq_len),
      shift_(options.shift_labels ? 1 : 0),
      with_cu_seqlens_(options.fields.cu_seqlens),
      padding_(padding),
      memory_(std::move(memory)),
      narrow_(memory_->narrow.get()) {
  batch_.rows = rows;
  if (narrow_ != nullptr) {
    narrow_->clear();
    return;
  }
  std::int64_t* next = memory_->values();
  const auto field = [&] {
    return std::span(std::exchange(next, next + field_values(options, rows)), rows * seq_len_);
  };
  batch_.input_ids = field();
  if (options.fields.labels) batch_.labels = field();
  if (options.fields.position_ids) batch_.position_ids = field();
  memory_->cu_seqlens.assign(with_cu_seqlens_ ? 1 : 0, 0);
}

void RowWriter::add_checked_tokens(const void* stored, TokenType type, std::uint64_t count) {
  if (narrow_ != nullptr) {
    narrow_->add_tokens(stored, type, count);
    return;
  }
  const std::uint64_t at = std::exchange(filled_, filled_ + count);
  with_token_type(type, [&]<typename T>(T) {
    const T* const ids = static_cast<const T*>(stored);
    std::int64_t* const inputs = batch_.input_ids.data() + row_start_ + at;
    if (batch_.labels.empty()) {
      widen(ids, std::min(count, seq_len_ - at), inputs);
    } else if (shift_ == 0) {
      widen(ids, count, inputs, batch_.labels.data() + row_start_ + at);
    } else {
      const std::uint64_t unlabelled = at == 0 ? 1 : 0;
      widen(ids, std::min(count, seq_len_ - at), inputs);
      widen(ids + unlabelled, count - unlabelled,
            batch_.labels.data() + row_start_ + (at + unlabelled - 1));
    }
  });
}

void RowWriter::mask_labels(std::span<const std::uint8_t> marks) {
  if (narrow_ != nullptr) {
    narrow_->mask_labels(marks);
    return;
  }
  // Shifted, a row's first token is nobody's label.
  marks = marks.last(std::min<std::size_t>(marks.size(), filled_ - shift_));
  std::int64_t* const labels =
      batch_.labels.data() + row_start_ + (filled_ - shift_ - marks.size());
  vectorized([=] {
    for (std::size_t i = 0; i < marks.size(); ++i) {
      labels[i] = marks[i] == kTrained ? labels[i] : kIgnoredLabel;
    }
  });
}

void RowWriter::end_row(std::span<const std::uint64_t> starts) {
  if (narrow_ != nullptr) {
    narrow_->end_row(starts);
    return;
  }
  const std::uint64_t inputs = std::min(filled_, seq_len_);
  std::ranges::fill(batch_.input_ids.subspan(row_start_ + inputs, seq_len_ - inputs), padding_);
  if (!batch_.labels.empty()) {
    const std::span labels = batch_.labels.subspan(row_start_, seq_len_);
    std::ranges::fill(labels.subspan(filled_ - std::min(filled_, shift_)), kIgnoredLabel);
    // Nothing of its own document comes before a first token, to predict it from.
    for (const std::uint64_t start : starts) {
      if (start >= shift_) labels[start - shift_] = kIgnoredLabel;
    }
  }
  for (std::size_t i = 0; i < starts.size(); ++i) {
    add_segment(starts[i], i + 1 < starts.size() ? starts[i + 1] : inputs);
  }
  add_segment(inputs, seq_len_);
  row_start_ += seq_len_;
  filled_ = 0;
}

void RowWriter::add_segment(std::uint64_t begin, std::uint64_t end) {
  if (begin >= end) return;
  const auto length = static_cast<std::int64_t>(end - begin);
  if (!batch_.position_ids.empty()) {
    std::int64_t* const positions = batch_.position_ids.data() + row_start_ + begin;
    vectorized([=] {
      for (std::int64_t i = 0; i < length; ++i) positions[i] = i;
    });
  }
  if (with_cu_seqlens_) {
    memory_->cu_seqlens.push_back(static_cast<std::int32_t>(row_start_ + end));
    batch_.max_seqlen = std::max(batch_.max_seqlen, end - begin);
  }
}

TrainingBatch RowWriter::finish() {
  batch_.cu_seqlens = memory_->cu_seqlens;
  batch_.memory = std::move(memory_);
  return std::move(batch_);
}

}  // namespace tokenmill::loader
