#include <nanobind/stl/string.h>

#include <string>

#include "bindings.h"
#include "gil.h"
#include "gpu/device/device.h"

namespace nb = nanobind;

namespace tokenmill {

void bind_gpu(nb::module_& module) {
  nb::class_<gpu::DeviceInfo>(module, "GpuInfo")
      .def_ro("name", &gpu::DeviceInfo::name)
      .def_ro("index", &gpu::DeviceInfo::index)
      .def_ro("is_emulated", &gpu::DeviceInfo::is_emulated);
  module.def(
      "gpu_info", [](const std::string& name) { return gpu::open_device(name).info(); },
      nb::call_guard<WithoutGil>());
}

}  // namespace tokenmill
