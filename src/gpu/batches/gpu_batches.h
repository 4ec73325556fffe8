#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "gpu/batches/widener.h"
#include "gpu/reads/device_reader.h"
#include "loader/batches/batch_device.h"

// A Loader's batches, made on a GPU. docs/gpu-loader.md is the manual.

namespace tokenmill::gpu {

// How the tokens get there.
enum class Route : std::uint8_t { kCopy, kResident, kCuFile, kGpuQueue };

class GpuBatches : public loader::BatchDevice {
 public:
  // The loader gets one, in place of any that it had. Throws Error if the route can't be had.
  static void attach(Loader& loader, Device& device, Route route);
  // Null if it has none in this process.
  static GpuBatches* of(const Loader& loader);
  // As Loader::next(), but the spans are in the device's memory, and are valid for the later work
  // of the stream `consumer`.
  static std::optional<TrainingBatch> next(Loader& loader, std::uintptr_t consumer);

  // Only where the GPU reads files.
  [[nodiscard]] virtual std::optional<ReadStats> read_stats() { return std::nullopt; }
  virtual std::vector<std::string> take_warnings() { return {}; }

  [[nodiscard]] const DeviceInfo& info() const { return widener_.device().info(); }

 protected:
  // `corpus` and `poll` must outlive this.
  GpuBatches(Device& device, const loader::Corpus& corpus, const std::function<void()>& poll,
             std::size_t steps_a_launch);

  [[nodiscard]] Widener& widener() { return widener_; }
  [[nodiscard]] const std::function<void()>& poll() const { return *poll_; }

 private:
  Widener widener_;
  const std::function<void()>* poll_;
};

}  // namespace tokenmill::gpu
