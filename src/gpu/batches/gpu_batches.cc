#include "gpu/batches/gpu_batches.h"

#include "gpu/batches/routes.h"
#include "tokenmill/error.h"

namespace tokenmill::gpu {

GpuBatches::GpuBatches(Device& device, const loader::Corpus& corpus,
                       const std::function<void()>& poll, std::size_t steps_a_launch)
    : widener_(device,
               batch_layout(corpus.options, corpus.rows_a_sample, corpus.vocabulary.padding,
                            corpus.vocabulary.size),
               steps_a_launch),
      poll_(&poll) {}

void GpuBatches::attach(Loader& loader, Device& device, Route route) {
  BatchDevice::attach(loader, [&](const loader::Corpus& corpus, const std::function<void()>& poll) {
    if (route == Route::kCopy) return new_copied_batches(device, corpus, poll);
    if (route == Route::kResident) return new_resident_batches(device, corpus, poll);
    return new_read_batches(device, corpus, poll,
                            route == Route::kCuFile ? ReadWay::kCuFile : ReadWay::kGpuQueue);
  });
}

GpuBatches* GpuBatches::of(const Loader& loader) {
  return dynamic_cast<GpuBatches*>(BatchDevice::of(loader));
}

std::optional<TrainingBatch> GpuBatches::next(Loader& loader, std::uintptr_t consumer) {
  GpuBatches* const batches = of(loader);
  if (batches == nullptr) {
    throw Error(
        "this Loader's GPU stayed in the process that it was forked from; start processes with "
        "\"spawn\", or use the GPU in the first process only");
  }
  batches->widener_.set_consumer(consumer);
  return BatchDevice::next(loader);
}

}  // namespace tokenmill::gpu
