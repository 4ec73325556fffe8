#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

// All that tokenmill asks of a GPU. CUDA implements it, and so does an emulator on CPU threads, so
// that everything above this interface is tested without one. Failures throw Error.

namespace tokenmill::gpu {

// A point in a stream's work.
class Event {
 public:
  virtual ~Event() = default;
  // These refer to the last Stream::record. With none, the event is done.
  virtual bool is_done() = 0;
  virtual void wait() = 0;
  // By the device's clock. Both must be done, and made as timed events.
  virtual double seconds_since(Event& earlier) = 0;
};

// One kernel with its argument, in both forms. See launch.h.
struct Launch {
  const void* body;
  std::size_t body_size;
  std::uint64_t threads;
  void (*on_cpu)(const void* body, std::uint64_t thread);
  void (*on_cuda)(const void* body, std::uint64_t threads, void* stream);
};

// Work that runs in order, at some time after the call that adds it. The memory that it uses must
// live, and be left alone, until then.
class Stream {
 public:
  virtual ~Stream() = default;
  // Each side is in device or pinned memory.
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  virtual void fill(void* device_memory, std::uint8_t byte, std::size_t bytes) = 0;
  virtual void run(const Launch& launch) = 0;
  virtual void record(Event& event) = 0;
  // Later work waits for the event's last record. The caller doesn't.
  virtual void follow(Event& event) = 0;
  // Waits for all the work so far.
  virtual void finish() = 0;
  // For Device::borrow_stream and other libraries.
  virtual std::uintptr_t handle() = 0;
};

enum class Memory : std::uint8_t {
  kDevice,
  kPinned,  // The host's. Kernels can use it too, at the same address.
};

struct DeviceInfo {
  std::string name;
  int index = 0;
  bool is_emulated = false;
};

// Any thread may use it. It leaves the thread's current CUDA device as it was.
class Device {
 public:
  virtual ~Device() = default;
  [[nodiscard]] virtual const DeviceInfo& info() const = 0;
  [[nodiscard]] virtual std::uint64_t free_bytes() = 0;

  // Not zeroed, and aligned to 256 bytes at least. Use the arrays of memory.h.
  virtual void* allocate(Memory memory, std::size_t bytes) = 0;
  // May wait for the work of every stream, so it belongs in no loop.
  virtual void release(Memory memory, void* address) noexcept = 0;

  virtual std::unique_ptr<Stream> new_stream() = 0;
  // One that someone else owns: a cudaStream_t, where 0 and 1 are the default stream.
  virtual std::unique_ptr<Stream> borrow_stream(std::uintptr_t handle) = 0;
  virtual std::unique_ptr<Event> new_event(bool is_timed) = 0;

  // Makes this the thread's CUDA device while the result lives, for other libraries' calls.
  [[nodiscard]] virtual std::shared_ptr<void> make_current() = 0;
};

// "cuda" or "cuda:N". A device stays open until the process ends. Throws UsageError for another
// name, and Error if this build or this machine has no CUDA, or the process was forked from one
// that had opened a device. With TOKENMILL_EMULATE_GPU=1 in the environment, it gives the emulator.
Device& open_device(std::string_view name);

}  // namespace tokenmill::gpu
