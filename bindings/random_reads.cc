#include "loader/io/random_reads.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <utility>

#include "bindings.h"
#include "gil.h"

namespace nb = nanobind;
using nb::literals::operator""_a;

namespace tokenmill {

void bind_random_reads(nb::module_& module) {
  using loader::ReadFigures;
  nb::class_<ReadFigures>(module, "ReadFigures", "What a timing of random reads measured.")
      .def_ro("reads", &ReadFigures::reads)
      .def_ro("threads", &ReadFigures::threads)
      .def_ro("seconds", &ReadFigures::seconds)
      .def_ro("cpu_seconds", &ReadFigures::cpu_seconds)
      .def_ro("device_bytes", &ReadFigures::device_bytes)
      .def_ro("median_latency", &ReadFigures::median_latency)
      .def_ro("p99_latency", &ReadFigures::p99_latency)
      .def_ro("fallbacks", &ReadFigures::fallbacks);
  module.def(
      "time_random_reads",
      [](std::vector<std::filesystem::path> files, Io io, std::uint64_t block_bytes,
         std::uint64_t depth, std::uint64_t warm_bytes, double seconds, std::uint64_t seed) {
        const WithoutGil unlocked;
        return loader::time_random_reads(
            {std::move(files), io, block_bytes, depth, warm_bytes, seconds, seed}, check_signals);
      },
      "files"_a, "io"_a, "block_bytes"_a, "depth"_a, "warm_bytes"_a, "seconds"_a, "seed"_a,
      "Times reads of random blocks into the host's memory.");
}

}  // namespace tokenmill
