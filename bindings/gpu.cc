#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>

#include <string>
#include <vector>

#include "bindings.h"
#include "gil.h"
#include "gpu/device/device.h"
#include "gpu/device/transfer.h"

namespace nb = nanobind;

namespace tokenmill {
namespace {

// For checks where there is no PyTorch. It reads on the default stream, as a consumer would.
nb::bytes gpu_array_bytes(const nb::ndarray<nb::c_contig>& array) {
  gpu::Device& device = gpu::open_device("cuda:" + std::to_string(array.device_id()));
  const gpu::Span<const char> bytes(static_cast<const char*>(array.data()), array.nbytes());
  const std::vector<char> copied = gpu::download(device, *device.borrow_stream(0), bytes);
  return nb::bytes(copied.data(), copied.size());
}

}  // namespace

void bind_gpu(nb::module_& module) {
  nb::class_<gpu::DeviceInfo>(module, "GpuInfo",
                              "Which GPU a device is, or that it is the emulator.")
      .def_ro("name", &gpu::DeviceInfo::name)
      .def_ro("index", &gpu::DeviceInfo::index)
      .def_ro("is_emulated", &gpu::DeviceInfo::is_emulated);
  module.def(
      "gpu_info", [](const std::string& name) { return gpu::open_device(name).info(); },
      nb::call_guard<WithoutGil>(), "Opens cuda or cuda:N, and says which GPU it is.");
  module.def("gpu_array_bytes", &gpu_array_bytes, nb::arg("capsule"),
             "For checks without PyTorch: a copy of the bytes of a GPU's DLPack array.");
}

}  // namespace tokenmill
