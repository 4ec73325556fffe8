#include "gpu/cuda/cuda_device.h"

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <unistd.h>

#include <string>

#include "tokenmill/error.h"

namespace tokenmill::gpu {
namespace {

void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Otherwise the next launch would report it again.
  throw Error(std::string("CUDA failed to ") + doing + ": " + cudaGetErrorString(status));
}

std::string version_text(int version) {
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

void require_gpu(int index) {
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if (driver == 0) {
    throw Error("no GPU: this machine has no NVIDIA driver; install one, or leave the device out");
  }
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver) {
    throw Error("the NVIDIA driver is for CUDA " + version_text(driver) +
                ", and this tokenmill was built for " + version_text(CUDART_VERSION) +
                "; update the driver, or install tokenmill again with an older nvcc on PATH");
  }
  if (status == cudaErrorInitializationError) {
    throw Error(
        "CUDA failed to start, as it does in a process forked from one that has used it; start "
        "processes with \"spawn\", or else check the driver with nvidia-smi");
  }
  if (status != cudaErrorNoDevice) check(status, "start");
  if (index >= count) {
    throw Error("no GPU cuda:" + std::to_string(index) + ": CUDA sees " + std::to_string(count) +
                "; check CUDA_VISIBLE_DEVICES, or leave the device out");
  }
}

// A GPU's primary context, which PyTorch uses too. It is pushed for each call, since
// cudaSetDevice would change the caller's device, and changing it back would start a context on
// GPU 0 in every rank.
class Context {
 public:
  class Current {
   public:
    explicit Current(const Context& context) : context_(&context) {
      if (context.is_inherited()) {
        throw Error("CUDA doesn't work in a forked process; start processes with \"spawn\"");
      }
      check_driver(context.push_(context.context_));
    }
    Current(const Current&) = delete;
    Current& operator=(const Current&) = delete;
    ~Current() {
      CUcontext popped = nullptr;
      context_->pop_(&popped);
    }

   private:
    const Context* context_;
  };

  explicit Context(int index) {
    CUdevice device = 0;
    check_driver(driver_function<decltype(cuDeviceGet)>("cuDeviceGet")(&device, index));
    check_driver(driver_function<decltype(cuDevicePrimaryCtxRetain)>("cuDevicePrimaryCtxRetain")(
        &context_, device));
  }

  // For destructors. It does nothing after a fork, or once the driver has shut down.
  template <typename Call>
  void clean_up(Call call) const noexcept {
    if (is_inherited() || push_(context_) != CUDA_SUCCESS) return;
    if (call() != cudaSuccess) cudaGetLastError();
    CUcontext popped = nullptr;
    pop_(&popped);
  }

 private:
  // The driver is not linked, so that the module loads without one.
  template <typename Function>
  static Function* driver_function(const char* name) {
    void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
    void* const function = driver == nullptr ? nullptr : dlsym(driver, name);
    if (function == nullptr) throw Error(std::string("the NVIDIA driver has no ") + name);
    return reinterpret_cast<Function*>(function);
  }

  // The driver's and the runtime's errors have the same numbers.
  static void check_driver(CUresult status) {
    check(static_cast<cudaError_t>(status), "open the GPU");
  }

  [[nodiscard]] bool is_inherited() const { return getpid() != process_; }

  decltype(cuCtxPushCurrent)* push_ =
      driver_function<decltype(cuCtxPushCurrent)>("cuCtxPushCurrent_v2");
  decltype(cuCtxPopCurrent)* pop_ =
      driver_function<decltype(cuCtxPopCurrent)>("cuCtxPopCurrent_v2");
  CUcontext context_ = nullptr;
  pid_t process_ = getpid();
};

class CudaEvent final : public Event {
 public:
  CudaEvent(const Context& context, bool is_timed) : context_(&context) {
    const Context::Current current(*context_);
    // A wait sleeps, where by default it would spin on a CPU.
    const unsigned flags = cudaEventBlockingSync | (is_timed ? 0 : cudaEventDisableTiming);
    check(cudaEventCreateWithFlags(&event_, flags), "make an event");
  }
  CudaEvent(const CudaEvent&) = delete;
  CudaEvent& operator=(const CudaEvent&) = delete;
  ~CudaEvent() override {
    context_->clean_up([this] { return cudaEventDestroy(event_); });
  }

  static cudaEvent_t of(Event& event) { return dynamic_cast<CudaEvent&>(event).event_; }

  bool is_done() override {
    const Context::Current current(*context_);
    const cudaError_t status = cudaEventQuery(event_);
    if (status != cudaErrorNotReady) check(status, "do its work");
    return status == cudaSuccess;
  }

  void wait() override {
    const Context::Current current(*context_);
    check(cudaEventSynchronize(event_), "do its work");
  }

  double seconds_since(Event& earlier) override {
    const Context::Current current(*context_);
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, of(earlier), event_), "time its work");
    return milliseconds / 1e3;
  }

 private:
  const Context* context_;
  cudaEvent_t event_ = nullptr;
};

class CudaStream final : public Stream {
 public:
  explicit CudaStream(const Context& context) : context_(&context), is_owned_(true) {
    const Context::Current current(*context_);
    // A blocking stream would take turns with the default one, which PyTorch trains on.
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "make a stream");
  }
  CudaStream(const Context& context, std::uintptr_t handle)
      // NOLINTNEXTLINE(performance-no-int-to-ptr): DLPack passes streams as integers.
      : context_(&context), stream_(reinterpret_cast<cudaStream_t>(handle)) {}
  CudaStream(const CudaStream&) = delete;
  CudaStream& operator=(const CudaStream&) = delete;
  ~CudaStream() override {
    if (!is_owned_) return;
    context_->clean_up([this] {
      cudaStreamSynchronize(stream_);
      return cudaStreamDestroy(stream_);
    });
  }

  void copy(void* to, const void* from, std::size_t bytes) override {
    const Context::Current current(*context_);
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_), "copy");
  }

  void fill(void* device_memory, std::uint8_t byte, std::size_t bytes) override {
    const Context::Current current(*context_);
    check(cudaMemsetAsync(device_memory, byte, bytes, stream_), "fill memory");
  }

  void run(const Launch& launch) override {
    const Context::Current current(*context_);
    cudaGetLastError();  // An event that wasn't ready may have left one.
    launch.on_cuda(launch.body, launch.threads, stream_);
    check(cudaGetLastError(), "start a kernel");
  }

  void record(Event& event) override {
    const Context::Current current(*context_);
    check(cudaEventRecord(CudaEvent::of(event), stream_), "record an event");
  }

  void follow(Event& event) override {
    const Context::Current current(*context_);
    check(cudaStreamWaitEvent(stream_, CudaEvent::of(event), 0), "order two streams");
  }

  void finish() override {
    const Context::Current current(*context_);
    check(cudaStreamSynchronize(stream_), "do its work");
  }

  std::uintptr_t handle() override { return reinterpret_cast<std::uintptr_t>(stream_); }

 private:
  const Context* context_;
  cudaStream_t stream_ = nullptr;
  bool is_owned_ = false;
};

class CudaDevice final : public Device {
 public:
  explicit CudaDevice(int index) : context_(index) {
    const Context::Current current(context_);
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, index), "describe the GPU");
    info_ = {.name = properties.name, .index = index};
    if (properties.major < 8) {
      throw Error(info_.name + " is too old: tokenmill needs compute capability 8.0 (Ampere); " +
                  "leave the device out");
    }
  }

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }

  std::uint64_t free_bytes() override {
    const Context::Current current(context_);
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "measure its memory");
    return free;
  }

  void* allocate(Memory memory, std::size_t bytes) override {
    const Context::Current current(context_);
    const bool is_pinned = memory == Memory::kPinned;
    void* address = nullptr;
    const std::string doing = "allocate " + std::to_string(bytes) + " bytes " +
                              (is_pinned ? "of pinned memory" : "on " + info_.name);
    check(is_pinned ? cudaHostAlloc(&address, bytes, cudaHostAllocMapped)
                    : cudaMalloc(&address, bytes),
          doing.c_str());
    return address;
  }

  void release(Memory memory, void* address) noexcept override {
    context_.clean_up(
        [&] { return memory == Memory::kPinned ? cudaFreeHost(address) : cudaFree(address); });
  }

  std::unique_ptr<Stream> new_stream() override { return std::make_unique<CudaStream>(context_); }

  std::unique_ptr<Stream> borrow_stream(std::uintptr_t handle) override {
    return std::make_unique<CudaStream>(context_, handle);
  }

  std::unique_ptr<Event> new_event(bool is_timed) override {
    return std::make_unique<CudaEvent>(context_, is_timed);
  }

  std::shared_ptr<void> make_current() override {
    return std::make_shared<Context::Current>(context_);
  }

 private:
  Context context_;
  DeviceInfo info_;
};

}  // namespace

std::unique_ptr<Device> new_cuda_device(int index) {
  require_gpu(index);
  return std::make_unique<CudaDevice>(index);
}

}  // namespace tokenmill::gpu
