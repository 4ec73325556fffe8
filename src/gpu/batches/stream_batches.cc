#include "gpu/batches/stream_batches.h"

#include "loader/data/source.h"

namespace tokenmill::gpu {

StreamBatches::StreamBatches(Device& device, const stream::Course& course)
    : widener_(device,
               batch_layout(course.options.batches, course.rows_a_sample, course.padding,
                            loader::Vocabulary{}.size),
               1) {}

std::optional<TrainingBatch> StreamBatches::next(stream::Stream& stream, const stream::Poll& poll,
                                                 std::uintptr_t consumer) {
  widener_.set_consumer(consumer);
  return stream.next(poll, [this](const stream::Stream::Cut& cut) {
    const TrainingBatch narrow = cut(true);
    Widener::Launched launched = widener_.begin(1);
    widener_.widen(launched, widener_.send(launched, loader::narrow_rows(narrow)));
    return widener_.hand_over(launched, [&cut] { return cut(false); });
  });
}

}  // namespace tokenmill::gpu
