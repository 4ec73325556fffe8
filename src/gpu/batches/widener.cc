#include "gpu/batches/widener.h"

#include <algorithm>
#include <string>
#include <utility>

#include "gpu/device/launch.h"
#include "gpu/device/transfer.h"
#include "tokenmill/error.h"

namespace tokenmill::gpu {
namespace {

// Fields start at multiples of 256 bytes, as PyTorch's own tensors do.
constexpr std::uint64_t kAlignedValues = 32;

// Growing a buffer waits for the whole GPU. So it starts with room for most batches, and doubles.
template <Memory Kind>
void make_ample_room(Device& device, Array<std::byte, Kind>& array, std::uint64_t bytes,
                     const BatchLayout& layout) {
  if (bytes <= array.size()) return;
  array.make_room(device, std::max(2 * bytes, std::uint64_t{4} * layout.tokens()));
}

template <typename T>
std::span<T> as_field(Span<T> values) {
  return {values.address(), values.size()};
}

}  // namespace

BatchLayout batch_layout(const LoaderOptions& options, std::uint64_t rows_a_sample, TokenId padding,
                         std::uint64_t vocabulary) {
  BatchLayout layout{.rows = static_cast<std::uint32_t>(rows_a_sample * options.batch_size),
                     .seq_len = static_cast<std::uint32_t>(options.seq_len),
                     .shift = options.shift_labels ? 1U : 0U,
                     .padding = padding,
                     .vocabulary = vocabulary};
  const auto add = [&layout](std::uint64_t values) {
    const std::uint64_t room = loader::divide_up(values, kAlignedValues) * kAlignedValues;
    return std::exchange(layout.values, layout.values + room);
  };
  add(layout.tokens());
  if (options.fields.labels) layout.labels_at = add(layout.tokens());
  if (options.fields.position_ids) layout.positions_at = add(layout.tokens());
  if (options.fields.cu_seqlens) layout.cu_seqlens_at = add((layout.tokens() / 2) + 1);
  return layout;
}

// Two launches are ahead, one cools, and the consumer holds the ends of others.
Widener::Widener(Device& device, const BatchLayout& layout, std::size_t steps_a_launch)
    : device_(&device),
      layout_(layout),
      steps_a_launch_(steps_a_launch),
      stream_(device.new_stream()),
      pool_(device, layout.values, (3 * steps_a_launch) + 2),
      sequences_(device, layout.cu_seqlens_at == 0 ? 0 : steps_a_launch * layout.rows) {
  for (Buffers& buffers : buffers_) {
    buffers.reports = PinnedArray<StepReport>(device, steps_a_launch);
    buffers.done = device.new_event(false);
  }
  // Only a launch shows that the driver can load the kernels. This one sums no rows.
  launch(*stream_, 1, SumSequences{{}, {}, buffers_[0].reports.span()});
  stream_->finish();
}

Widener::~Widener() { finish_quietly(*stream_); }

Widener::Launched Widener::begin(std::size_t steps) {
  Buffers& buffers = buffers_[launches_ % buffers_.size()];
  buffers.done->wait();
  std::ranges::fill(buffers.reports.on_host(), StepReport{});
  return {.buffers = &buffers, .outputs = pool_.take(*stream_, steps)};
}

Span<const std::byte> Widener::send(const Launched& launched,
                                    std::initializer_list<std::span<const std::byte>> parts) {
  Buffers& buffers = *launched.buffers;
  std::uint64_t bytes = 0;
  for (const auto part : parts) bytes += part.size();
  make_ample_room(*device_, buffers.pinned, bytes, layout_);
  make_ample_room(*device_, buffers.sent, bytes, layout_);
  std::byte* to = buffers.pinned.on_host().data();
  for (const auto part : parts) to = std::ranges::copy(part, to).out;
  copy(*stream_, buffers.sent.span(), buffers.pinned.first(bytes));
  return buffers.sent.first(bytes);
}

StoredRows Widener::send(const Launched& launched, const loader::NarrowRows& narrow) {
  const auto rows = std::as_bytes(narrow.rows());
  const auto segments = std::as_bytes(narrow.segments());
  const auto bytes = std::as_bytes(narrow.bytes());
  const Span<const std::byte> sent = send(launched, {rows, segments, bytes});
  const Span<const std::byte> data = sent.part(rows.size() + segments.size(), bytes.size());
  return {.rows = sent.part(0, rows.size()).as<const loader::RowSpan>(),
          .segments = sent.part(rows.size(), segments.size()).as<const loader::Segment>(),
          .tokens = data,
          .marks = data};
}

Span<std::byte> Widener::room(const Launched& launched, std::uint64_t bytes) {
  make_ample_room(*device_, launched.buffers->room, bytes, layout_);
  return launched.buffers->room.first(bytes);
}

void Widener::widen(const Launched& launched, const StoredRows& stored) {
  const std::uint64_t steps = launched.outputs.size();
  const Span<StepReport> reports = launched.buffers->reports.span();
  StepOutputs outputs;
  for (std::size_t i = 0; i < steps; ++i) outputs.of_step[i] = launched.outputs[i]->span();
  launch(*stream_, steps * layout_.tokens(), WidenRows{layout_, stored, outputs, reports});
  if (layout_.cu_seqlens_at != 0) {
    const Span<Sequences> of_rows = sequences_.span();
    launch(*stream_, steps * layout_.rows, CountSequences{layout_, stored, of_rows});
    launch(*stream_, steps, SumSequences{layout_, of_rows, reports});
    launch(*stream_, steps * layout_.rows, ListSequences{layout_, stored, outputs, of_rows});
  }
  stream_->record(*launched.buffers->done);
  ++launches_;
}

bool Widener::has_unknown_id(const Launched& launched) {
  launched.buffers->done->wait();
  return launched.buffers->reports.on_host()[launched.handed].has_unknown_id != 0;
}

TrainingBatch Widener::hand_over(Launched& launched, const std::function<TrainingBatch()>& on_cpu) {
  const Span<std::int64_t> values = launched.outputs[launched.handed]->span();
  const auto field = [&](std::uint64_t at) { return as_field(values.part(at, layout_.tokens())); };
  TrainingBatch batch;
  batch.rows = layout_.rows;
  batch.truncated_tokens = launched.truncated_tokens;
  batch.input_ids = field(0);
  if (layout_.labels_at != 0) batch.labels = field(layout_.labels_at);
  if (layout_.positions_at != 0) batch.position_ids = field(layout_.positions_at);
  if (layout_.cu_seqlens_at != 0) {
    // Its length is part of a tensor's shape, so the host has to know it.
    if (launched.handed == 0) launched.buffers->done->wait();
    const Sequences sequences = launched.buffers->reports.on_host()[launched.handed].sequences;
    batch.cu_seqlens = as_field(layout_.cu_seqlens(values).part(0, sequences.count + 1));
    batch.max_seqlen = sequences.longest;
  }
  if (!is_checked_) compare(batch, on_cpu());
  is_checked_ = true;
  if (launched.follower != consumer_) pool_.consumer(consumer_).follow(*launched.buffers->done);
  launched.follower = consumer_;
  batch.memory = std::move(launched.outputs[launched.handed++]);
  return batch;
}

void Widener::compare(const TrainingBatch& batch, const TrainingBatch& expected) {
  const auto require = [this](bool is_same, const std::string& field) {
    if (is_same) return;
    throw Error("the first batch from " + device_->info().name + " differs from the CPU's in " +
                field +
                ", so the GPU, its driver or tokenmill is at fault; please report it, and " +
                "meanwhile leave the device out and move the tensors with .to()");
  };
  const auto is_same = [this]<typename T>(std::span<T> made, std::span<T> wanted) {
    return std::ranges::equal(download(*device_, *stream_, Span<T>(made.data(), made.size())),
                              wanted);
  };
  require(is_same(batch.input_ids, expected.input_ids), "input_ids");
  require(is_same(batch.labels, expected.labels), "labels");
  require(is_same(batch.position_ids, expected.position_ids), "position_ids");
  require(is_same(batch.cu_seqlens, expected.cu_seqlens), "cu_seqlens");
  require(batch.max_seqlen == expected.max_seqlen, "max_seqlen");
}

}  // namespace tokenmill::gpu
