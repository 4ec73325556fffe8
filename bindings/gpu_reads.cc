#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "bindings.h"
#include "gil.h"
#include "gpu/reads/cufile/library.h"
#include "gpu/reads/timed_reads.h"

namespace nb = nanobind;
namespace fs = std::filesystem;
using namespace nb::literals;

namespace tokenmill {
namespace {

// Not the working folder, which sys.path may have: a library there is not one that was installed.
std::vector<fs::path> package_folders() {
  std::vector<fs::path> folders;
  for (const nb::handle entry : nb::module_::import_("sys").attr("path")) {
    fs::path folder;
    if (nb::try_cast(entry, folder) && folder.filename().native().ends_with("-packages")) {
      folders.push_back(folder);
    }
  }
  return folders;
}

// Its version, or 0; and whether it has the functions that count reads.
nb::tuple cufile_facts() {
  const gpu::CuFileApi api = gpu::load_cufile();
  int version = 0;
  if (api.get_version != nullptr) api.get_version(&version);
  return nb::make_tuple(version, api.set_statistics_level != nullptr &&
                                     api.start_statistics != nullptr &&
                                     api.get_statistics != nullptr);
}

}  // namespace

void bind_gpu_reads(nb::module_& module) {
  gpu::set_package_folders(package_folders());
  module.def("cufile_facts", &cufile_facts,
             "The version of cuFile, or 0, and whether it can count its reads.");
  nb::enum_<gpu::ReadWay>(module, "ReadWay", "How blocks get from a file into a GPU's memory.")
      .value("COPY", gpu::ReadWay::kCopy)
      .value("CUFILE", gpu::ReadWay::kCuFile)
      .value("GPU_QUEUE", gpu::ReadWay::kGpuQueue);
  using gpu::ReadStats;
  nb::class_<ReadStats>(module, "ReadStats",
                        "Which way a GPU's reads really went, and what the caches served.")
      .def_ro("mode", &ReadStats::mode)
      .def_ro("evidence", &ReadStats::evidence)
      .def_ro("gpu_seconds", &ReadStats::gpu_seconds)
      .def_ro("gpu_hits", &ReadStats::gpu_hits)
      .def_ro("merged_misses", &ReadStats::merged_misses)
      .def_ro("host_hits", &ReadStats::host_hits)
      .def_ro("disk_reads", &ReadStats::disk_reads);
  nb::class_<gpu::DeviceReadFigures>(
      module, "DeviceReadFigures", "What time_device_reads measured, or why that way was refused.")
      .def_ro("reads", &gpu::DeviceReadFigures::reads)
      .def_ro("stats", &gpu::DeviceReadFigures::stats)
      .def_ro("refusal", &gpu::DeviceReadFigures::refusal);
  module.def(
      "time_device_reads",
      [](const std::string& device, std::vector<fs::path> files, gpu::ReadWay way,
         std::uint64_t block_bytes, std::uint64_t depth, std::uint64_t warm_bytes, double seconds,
         std::uint64_t seed, std::uint64_t gpu_cache_bytes, std::uint64_t host_cache_bytes) {
        const WithoutGil unlocked;
        return gpu::time_device_reads(
            gpu::open_device(device),
            {std::move(files), Io::kPread, block_bytes, depth, warm_bytes, seconds, seed},
            {.way = way, .gpu_cache_bytes = gpu_cache_bytes, .host_cache_bytes = host_cache_bytes},
            check_signals);
      },
      "device"_a, "files"_a, "way"_a, "block_bytes"_a, "depth"_a, "warm_bytes"_a, "seconds"_a,
      "seed"_a, "gpu_cache_bytes"_a, "host_cache_bytes"_a,
      "Times reads of random blocks into a GPU's memory.");
}

}  // namespace tokenmill
