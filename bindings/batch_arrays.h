#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <memory>
#include <utility>

#include "gpu/device/device.h"
#include "tokenmill/loader.h"

namespace tokenmill {

// Turns batches into dicts of arrays. Made, used and destroyed with the GIL held.
class BatchArrays {
 public:
  explicit BatchArrays(std::uint64_t seq_len) : seq_len_(seq_len) {}

  // NumPy's. They share the batch's memory, which goes back for reuse when the last is gone.
  [[nodiscard]] nanobind::dict of(TrainingBatch batch, bool one_sample = false) const {
    return with_arrays<nanobind::numpy>(std::move(batch), one_sample, nanobind::device::cpu::value,
                                        0);
  }

  // DLPack capsules, of a batch in that device's memory.
  [[nodiscard]] nanobind::dict on(const gpu::DeviceInfo& device, TrainingBatch batch) const {
    namespace nb = nanobind;
    const int kind = device.is_emulated ? nb::device::cpu::value : nb::device::cuda::value;
    return with_arrays<nb::no_framework>(std::move(batch), false, kind, device.index);
  }

 private:
  template <typename Framework>
  [[nodiscard]] nanobind::dict with_arrays(TrainingBatch batch, bool one_sample, int device_kind,
                                           int device_index) const {
    namespace nb = nanobind;
    const bool one_row = one_sample && batch.rows == 1;
    const nb::capsule owner(
        new std::shared_ptr<void>(std::move(batch.memory)),
        [](void* held) noexcept { delete static_cast<std::shared_ptr<void>*>(held); });
    nb::dict arrays;
    const auto add = [&]<typename T>(const nb::str& name, std::span<T> field,
                                     std::span<const std::size_t> shape) {
      if (field.empty()) return;
      arrays[name] = nb::ndarray<Framework, T>(field.data(), shape.size(), shape.data(), owner,
                                               nullptr, nb::dtype<T>(), device_kind, device_index);
    };
    const std::size_t sizes[] = {batch.rows, seq_len_, batch.cu_seqlens.size()};
    const auto shape = std::span(sizes).first(2).subspan(one_row ? 1 : 0);
    add(input_ids_, batch.input_ids, shape);
    add(labels_, batch.labels, shape);
    add(position_ids_, batch.position_ids, shape);
    if (!batch.cu_seqlens.empty() && !one_sample) {
      add(nb::str("cu_seqlens"), batch.cu_seqlens, std::span(sizes).last(1));
      arrays["max_seqlen"] = batch.max_seqlen;
    }
    return arrays;
  }

  std::uint64_t seq_len_;
  nanobind::str input_ids_{"input_ids"};
  nanobind::str labels_{"labels"};
  nanobind::str position_ids_{"position_ids"};
};

}  // namespace tokenmill
