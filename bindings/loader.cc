#include "tokenmill/loader.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <mutex>
#include <utility>

#include "batch_arrays.h"
#include "bindings.h"
#include "engine/options.h"
#include "gil.h"
#include "gpu/batches/gpu_batches.h"
#include "gpu/device/transfer.h"
#include "loader/batches/row_writer.h"
#include "loader/io/random_reads.h"
#include "loader/per_process.h"

namespace nb = nanobind;
using nb::literals::operator""_a;

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

using SourceFields =
    std::tuple<fs::path, std::string, std::optional<std::string>, std::optional<std::uint64_t>>;

void warn(const std::string& message) {
  if (PyErr_WarnEx(PyExc_UserWarning, message.c_str(), 2) != 0) throw nb::python_error();
}

Loader open_loader(const std::vector<SourceFields>& given, const LoaderOptions& options) {
  std::vector<LoaderSource> sources;
  sources.reserve(given.size());
  for (const auto& [path, split, domain, resample] : given) {
    sources.push_back({path, {split, domain}, resample});
  }
  const WithoutGil unlocked;
  return {sources, options, check_signals};
}

// Python's threads take turns with the Loader, and none holds the GIL meanwhile.
class GuardedLoader {
 public:
  GuardedLoader(const std::vector<SourceFields>& sources, const LoaderOptions& options)
      : loader_(open_loader(sources, options)), arrays_(options.seq_len) {}

  // A signal's handler runs while the Loader waits for S3, and may look at it, as to save its
  // state.
  template <typename Use>
  auto with(const Use& use, bool only_looks) {
    if (turn_.get() == nullptr) turn_.reset(std::make_unique<Turn>());
    Turn& turn = *turn_.get();
    const WithoutGil unlocked;
    const std::scoped_lock lock(turn.mutex);
    if (only_looks) return use(loader_);
    if (std::exchange(turn.is_busy, true)) {
      throw UsageError(
          "this Loader is waiting for a shard, so a signal's handler can't move or read it");
    }
    const std::unique_ptr<Turn, void (*)(Turn*)> busy(&turn,
                                                      [](Turn* over) { over->is_busy = false; });
    return use(loader_);
  }

  // The Loader lets any thread take these.
  std::vector<std::string> take_warnings() { return loader_.take_warnings(); }

  [[nodiscard]] nb::dict to_arrays(TrainingBatch batch, bool one_sample) {
    show_warnings(batch);
    return arrays_.of(std::move(batch), one_sample);
  }

  // `stream` is the one that the tensors are used on.
  std::optional<nb::dict> next_on_gpu(std::uintptr_t stream) {
    const gpu::DeviceInfo* device = nullptr;
    std::vector<std::string> warnings;
    const auto next = [&](Loader& loader) {
      std::optional<TrainingBatch> made = gpu::GpuBatches::next(loader, stream);
      gpu::GpuBatches& batches = *gpu::GpuBatches::of(loader);
      device = &batches.info();
      warnings = batches.take_warnings();
      return made;
    };
    std::optional<TrainingBatch> batch = with(next, false);
    for (const std::string& message : warnings) warn(message);
    if (!batch) return std::nullopt;
    show_warnings(*batch);
    return arrays_.on(*device, std::move(*batch));
  }

 private:
  struct Turn {
    std::recursive_mutex mutex;
    bool is_busy = false;
  };

  void show_warnings(const TrainingBatch& batch) {
    if (batch.truncated_tokens != 0 && !std::exchange(has_warned_, true))
      warn(loader::kPadTruncates);
    for (const std::string& message : take_warnings()) warn(message);
  }

  Loader loader_;
  bool has_warned_ = false;
  BatchArrays arrays_;
  loader::PerProcess<Turn> turn_;
};

template <typename Result, typename... Arguments>
auto guarded(Result (Loader::*method)(Arguments...)) {
  return [method](GuardedLoader& self, Arguments... arguments) {
    return self.with([&](Loader& loader) { return (loader.*method)(arguments...); }, false);
  };
}

template <typename Result, typename... Arguments>
auto guarded(Result (Loader::*method)(Arguments...) const) {
  return [method](GuardedLoader& self, Arguments... arguments) {
    return self.with([&](Loader& loader) { return (loader.*method)(arguments...); }, true);
  };
}

std::optional<nb::dict> next_batch(GuardedLoader& self) {
  std::optional<TrainingBatch> batch = guarded(&Loader::next)(self);
  if (!batch) return std::nullopt;
  return self.to_arrays(std::move(*batch), false);
}

nb::list trace(GuardedLoader& self, std::uint64_t step) {
  nb::list spans;
  const auto read = [step](Loader& loader) { return loader.trace(step); };
  for (const TracedSpan& span : self.with(read, false)) {
    // As a str, since pathlib would make one slash of a URL's two.
    const nb::object shard = nb::steal(PyUnicode_DecodeFSDefault(span.shard.c_str()));
    const nb::object origin =
        span.origin ? nb::make_tuple(span.origin->file, span.origin->line, span.origin->id)
                    : nb::object(nb::none());
    spans.append(nb::make_tuple(span.row, span.start, span.length, span.source, shard, span.token,
                                span.document, origin));
  }
  return spans;
}

nb::list plan(GuardedLoader& self) {
  nb::list sources;
  for (const PlannedSource& source : guarded (&Loader::plan)(self)) {
    sources.append(nb::make_tuple(source.stored_samples, source.share, source.samples,
                                  source.too_long.documents, source.too_long.longest));
  }
  return sources;
}

void use_gpu(GuardedLoader& self, const std::string& device, gpu::Route route) {
  self.with(
      [&](Loader& loader) { gpu::GpuBatches::attach(loader, gpu::open_device(device), route); },
      false);
}

nb::object gpu_read_stats(GuardedLoader& self) {
  const auto look = [](const Loader& loader) {
    gpu::GpuBatches* const batches = gpu::GpuBatches::of(loader);
    return batches == nullptr ? std::nullopt : batches->read_stats();
  };
  const std::optional<gpu::ReadStats> stats = self.with(look, true);
  if (!stats) return nb::none();
  return nb::make_tuple(stats->mode, stats->bytes, stats->gpu_hits + stats->merged_misses,
                        stats->host_hits, stats->disk_reads);
}

// For checks where there is no PyTorch. It reads on the default stream, as a consumer would.
nb::bytes gpu_array_bytes(const nb::ndarray<nb::c_contig>& array) {
  gpu::Device& device = gpu::open_device("cuda:" + std::to_string(array.device_id()));
  const gpu::Span<const char> bytes(static_cast<const char*>(array.data()), array.nbytes());
  const std::vector<char> copied = gpu::download(device, *device.borrow_stream(0), bytes);
  return nb::bytes(copied.data(), copied.size());
}

void bind_options(nb::module_& module) {
  nb::enum_<Shuffle>(module, "Shuffle")
      .value("GLOBAL", Shuffle::kGlobal)
      .value("BLOCK", Shuffle::kBlock)
      .value("NONE", Shuffle::kNone);
  nb::enum_<Packing>(module, "Packing")
      .value("CONCAT", Packing::kConcat)
      .value("BEST_FIT", Packing::kBestFit)
      .value("PAD", Packing::kPad);
  nb::enum_<Mix>(module, "Mix")
      .value("WEIGHTS", Mix::kWeights)
      .value("INTERLEAVE", Mix::kInterleave)
      .value("CONCAT", Mix::kConcat);
  nb::enum_<Stop>(module, "Stop")
      .value("FIRST", Stop::kFirst)
      .value("LAST", Stop::kLast)
      .value("REPEAT", Stop::kRepeat);
  nb::enum_<Io>(module, "Io")
      .value("AUTO", Io::kAuto)
      .value("MMAP", Io::kMmap)
      .value("PREAD", Io::kPread)
      .value("IO_URING", Io::kIoUring);
  nb::enum_<gpu::Route>(module, "GpuRoute")
      .value("COPY", gpu::Route::kCopy)
      .value("RESIDENT", gpu::Route::kResident)
      .value("CUFILE", gpu::Route::kCuFile)
      .value("GPU_QUEUE", gpu::Route::kGpuQueue);
  nb::class_<BatchFields>(module, "BatchFields")
      .def(nb::init<bool, bool, bool>(), "labels"_a, "position_ids"_a, "cu_seqlens"_a);
  nb::class_<LoaderOptions>(module, "LoaderOptions")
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
          "fetch_command", [](const LoaderOptions& options) { return options.fetch_command; },
          // As paths, so that they need not be UTF-8.
          [](LoaderOptions& options, const std::vector<fs::path>& words) {
            options.fetch_command.assign(words.begin(), words.end());
          });
}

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

void bind_random_reads(nb::module_& module) {
  using loader::ReadFigures;
  nb::class_<ReadFigures>(module, "ReadFigures")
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
      [](std::vector<fs::path> files, Io io, std::uint64_t block_bytes, std::uint64_t depth,
         std::uint64_t warm_bytes, double seconds, std::uint64_t seed) {
        const WithoutGil unlocked;
        return loader::time_random_reads(
            {std::move(files), io, block_bytes, depth, warm_bytes, seconds, seed}, check_signals);
      },
      "files"_a, "io"_a, "block_bytes"_a, "depth"_a, "warm_bytes"_a, "seconds"_a, "seed"_a);
}

}  // namespace

void bind_loader(nb::module_& module) {
  bind_options(module);
  bind_random_reads(module);
  module.def("parse_size", &parse_size, "text"_a);
  module.def("gpu_array_bytes", &gpu_array_bytes, "capsule"_a);
  nb::class_<GuardedLoader>(module, "Loader")
      .def(nb::init<const std::vector<SourceFields>&, const LoaderOptions&>(), "sources"_a,
           "options"_a)
      .def("next", &next_batch)
      .def("use_gpu", &use_gpu, "device"_a, "route"_a)
      .def("next_on_gpu", &GuardedLoader::next_on_gpu, "stream"_a)
      .def("gpu_read_stats", &gpu_read_stats)
      .def(
          "sample",
          [](GuardedLoader& self, std::uint64_t n) {
            return self.to_arrays(guarded(&Loader::sample)(self, n), true);
          },
          "n"_a)
      .def("rows_a_sample", guarded(&Loader::rows_a_sample))
      .def("steps", guarded(&Loader::steps))
      .def("samples", guarded(&Loader::samples))
      .def("step", guarded(&Loader::step))
      .def("next_sample", guarded(&Loader::next_sample))
      .def("skip", guarded(&Loader::skip), "steps"_a)
      .def("set_stride", guarded(&Loader::set_stride), "steps"_a)
      .def("start_lap", guarded(&Loader::start_lap), "lap"_a)
      .def("lap", guarded(&Loader::lap))
      .def("state", guarded(&Loader::state))
      .def("load_state", guarded(&Loader::load_state), "state"_a, "new_weights"_a = false)
      .def("trace", &trace, "step"_a)
      .def("plan", &plan)
      .def("take_warnings", &GuardedLoader::take_warnings)
      .def("stats", [](GuardedLoader& self) {
        const LoaderStats stats = guarded(&Loader::stats)(self);
        return nb::make_tuple(stats.batches, stats.wait_seconds, stats.elapsed_seconds,
                              stats.shared.made, stats.shared.taken);
      });
}

}  // namespace tokenmill
