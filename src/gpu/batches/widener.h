#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "gpu/batches/field_kernels.h"
#include "gpu/batches/output_pool.h"
#include "loader/batches/narrow_rows.h"
#include "tokenmill/loader.h"

namespace tokenmill::gpu {

BatchLayout batch_layout(const LoaderOptions& options, std::uint64_t rows_a_sample, TokenId padding,
                         std::uint64_t vocabulary);

// Makes batches on a side stream, and hands them to the consumer's. A launch goes through begin(),
// perhaps send() and room(), widen(), and then hand_over() for each step. It lasts until the second
// begin() after its own.
//
// One thread at a time may use it. All calls to the device are made on that thread, so none can
// spoil a CUDA graph that the program captures between two steps.
class Widener {
  struct Buffers;

 public:
  struct Launched {
    Buffers* buffers = nullptr;
    std::vector<Output> outputs{};
    std::size_t handed = 0;
    std::optional<std::uintptr_t> follower{};  // The consumer that last began to wait for it.
    std::uint64_t truncated_tokens = 0;

    [[nodiscard]] bool is_spent() const { return handed == outputs.size(); }
  };

  // Throws Error if the device can't run this build's kernels.
  Widener(Device& device, const BatchLayout& layout, std::size_t steps_a_launch);
  Widener(const Widener&) = delete;
  Widener& operator=(const Widener&) = delete;
  ~Widener();

  [[nodiscard]] Device& device() const { return *device_; }
  [[nodiscard]] Stream& stream() const { return *stream_; }
  [[nodiscard]] const BatchLayout& layout() const { return layout_; }
  [[nodiscard]] std::size_t steps_a_launch() const { return steps_a_launch_; }

  // The stream that the next batches are for: see OutputPool::consumer().
  void set_consumer(std::uintptr_t handle) { consumer_ = handle; }

  Launched begin(std::size_t steps);
  // Copies the parts to the device, end to end. Once a launch.
  Span<const std::byte> send(const Launched& launched,
                             std::initializer_list<std::span<const std::byte>> parts);
  StoredRows send(const Launched& launched, const loader::NarrowRows& narrow);
  // Device memory for the caller to fill. Once a launch.
  Span<std::byte> room(const Launched& launched, std::uint64_t bytes);
  void widen(const Launched& launched, const StoredRows& stored);

  // Waits for the kernels, and tells of the next step.
  [[nodiscard]] static bool has_unknown_id(const Launched& launched);
  // The next step's batch, whose spans are in the device's memory. The consumer's later work waits
  // for it. The first ever is compared with `on_cpu()`, and a difference throws Error.
  TrainingBatch hand_over(Launched& launched, const std::function<TrainingBatch()>& on_cpu);

 private:
  struct Buffers {
    PinnedArray<std::byte> pinned;
    DeviceArray<std::byte> sent;
    DeviceArray<std::byte> room;
    PinnedArray<StepReport> reports;
    std::unique_ptr<Event> done;
  };

  void compare(const TrainingBatch& batch, const TrainingBatch& expected);

  Device* device_;
  BatchLayout layout_;
  std::size_t steps_a_launch_;
  std::unique_ptr<Stream> stream_;
  OutputPool pool_;
  std::array<Buffers, 2> buffers_;
  DeviceArray<Sequences> sequences_;  // For each row.
  std::uint64_t launches_ = 0;
  std::uintptr_t consumer_ = 0;
  bool is_checked_ = false;
};

}  // namespace tokenmill::gpu
