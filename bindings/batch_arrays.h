#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <memory>
#include <utility>

#include "tokenmill/loader.h"

namespace tokenmill {

// Turns batches into dicts of NumPy arrays. Made, used and destroyed with the GIL held.
class BatchArrays {
 public:
  explicit BatchArrays(std::uint64_t seq_len) : seq_len_(seq_len) {}

  // The arrays share the batch's memory, which goes back for reuse when the last of them is gone.
  [[nodiscard]] nanobind::dict of(TrainingBatch batch, bool one_sample = false) const {
    namespace nb = nanobind;
    const bool one_row = one_sample && batch.rows == 1;
    const nb::capsule owner(
        new std::shared_ptr<void>(std::move(batch.memory)),
        [](void* held) noexcept { delete static_cast<std::shared_ptr<void>*>(held); });
    const std::size_t shape[] = {batch.rows, seq_len_};
    nb::dict arrays;
    const auto add = [&](const nb::str& name, std::span<std::int64_t> field) {
      if (field.empty()) return;
      arrays[name] = nb::ndarray<nb::numpy, std::int64_t>(field.data(), one_row ? 1 : 2,
                                                          one_row ? shape + 1 : shape, owner);
    };
    add(input_ids_, batch.input_ids);
    add(labels_, batch.labels);
    add(position_ids_, batch.position_ids);
    if (!batch.cu_seqlens.empty() && !one_sample) {
      arrays["cu_seqlens"] = nb::ndarray<nb::numpy, std::int32_t>(batch.cu_seqlens.data(),
                                                                  {batch.cu_seqlens.size()}, owner);
      arrays["max_seqlen"] = batch.max_seqlen;
    }
    return arrays;
  }

 private:
  std::uint64_t seq_len_;
  nanobind::str input_ids_{"input_ids"};
  nanobind::str labels_{"labels"};
  nanobind::str position_ids_{"position_ids"};
};

}  // namespace tokenmill
