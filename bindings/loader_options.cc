#include "loader_options.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "engine/options.h"
#include "gpu/batches/gpu_batches.h"

namespace nb = nanobind;
using nb::literals::operator""_a;

namespace tokenmill {
namespace {

// As `prepare` reads sizes, such as 500M.
std::optional<std::uint64_t> parse_size(const std::string& text) {
  PrepareOptions options;
  try {
    set_option(options, "shard_size", text);
  } catch (const UsageError&) {
    return std::nullopt;
  }
  return options.shard_size;
}

}  // namespace

void bind_loader_options(nb::module_& module) {
  nb::enum_<Shuffle>(module, "Shuffle", "The order of a source's samples.")
      .value("GLOBAL", Shuffle::kGlobal)
      .value("BLOCK", Shuffle::kBlock)
      .value("NONE", Shuffle::kNone);
  nb::enum_<Packing>(module, "Packing", "How documents are laid into rows.")
      .value("CONCAT", Packing::kConcat)
      .value("BEST_FIT", Packing::kBestFit)
      .value("PAD", Packing::kPad);
  nb::enum_<Mix>(module, "Mix", "How sources take turns.")
      .value("WEIGHTS", Mix::kWeights)
      .value("INTERLEAVE", Mix::kInterleave)
      .value("CONCAT", Mix::kConcat);
  nb::enum_<Stop>(module, "Stop", "Which source's end is the end of the run.")
      .value("FIRST", Stop::kFirst)
      .value("LAST", Stop::kLast)
      .value("REPEAT", Stop::kRepeat);
  nb::enum_<Io>(module, "Io", "How the CPU reads shards.")
      .value("AUTO", Io::kAuto)
      .value("MMAP", Io::kMmap)
      .value("PREAD", Io::kPread)
      .value("IO_URING", Io::kIoUring);
  nb::enum_<gpu::Route>(module, "GpuRoute", "How tokens get to the GPU that makes the batches.")
      .value("COPY", gpu::Route::kCopy)
      .value("RESIDENT", gpu::Route::kResident)
      .value("CUFILE", gpu::Route::kCuFile)
      .value("GPU_QUEUE", gpu::Route::kGpuQueue);
  nb::class_<BatchFields>(module, "BatchFields", "What a batch has beside input_ids.")
      .def(nb::init<bool, bool, bool>(), "labels"_a, "position_ids"_a, "cu_seqlens"_a);
  nb::class_<PythonLoaderOptions>(module, "LoaderOptions",
                                  "As in <tokenmill/loader.h>. A Loader checks them.")
      .def(nb::init<>())
      .def_rw("seq_len", &LoaderOptions::seq_len)
      .def_rw("batch_size", &LoaderOptions::batch_size)
      .def_rw("rank", &LoaderOptions::rank)
      .def_rw("world_size", &LoaderOptions::world_size)
      .def_rw("seed", &LoaderOptions::seed)
      .def_rw("shuffle", &LoaderOptions::shuffle)
      .def_rw("window", &LoaderOptions::window)
      .def_rw("packing", &LoaderOptions::packing)
      .def_rw("shift_labels", &LoaderOptions::shift_labels)
      .def_rw("mix", &LoaderOptions::mix)
      .def_rw("weights", &LoaderOptions::weights)
      .def_rw("schedule", &LoaderOptions::schedule)
      .def_rw("temperature", &LoaderOptions::temperature)
      .def_rw("epochs", &LoaderOptions::epochs)
      .def_rw("steps", &LoaderOptions::steps)
      .def_rw("tokens", &LoaderOptions::tokens)
      .def_rw("stop", &LoaderOptions::stop)
      .def_rw("drop_last", &LoaderOptions::drop_last)
      .def_rw("fields", &LoaderOptions::fields)
      .def_rw("bos_id", &LoaderOptions::bos_id)
      .def_rw("prefetch", &LoaderOptions::prefetch)
      .def_rw("threads", &LoaderOptions::threads)
      .def_rw("cache_dir", &LoaderOptions::cache_dir)
      .def_rw("cache_size", &LoaderOptions::cache_size)
      .def_rw("io", &LoaderOptions::io)
      .def_rw("share", &LoaderOptions::share)
      .def_prop_rw(
          "fetch_command", [](const PythonLoaderOptions& options) { return options.fetch_command; },
          // As paths, so that they need not be UTF-8.
          [](PythonLoaderOptions& options, const std::vector<std::filesystem::path>& words) {
            options.fetch_command.assign(words.begin(), words.end());
          });
  module.def("parse_size", &parse_size, "text"_a,
             "The bytes of a size such as 500M, or None if it is not one.");
}

}  // namespace tokenmill
