#include "tokenmill/loader.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <mutex>
#include <utility>

#include "batch_arrays.h"
#include "bindings.h"
#include "gil.h"
#include "gpu/batches/gpu_batches.h"
#include "loader/batches/row_writer.h"
#include "loader/internals.h"
#include "loader/per_process.h"
#include "loader_options.h"

namespace nb = nanobind;
using nb::literals::operator""_a;

namespace tokenmill {
namespace {

namespace fs = std::filesystem;
using loader::Internals;

using SourceFields =
    std::tuple<fs::path, std::string, std::optional<std::string>, std::optional<std::uint64_t>>;

void warn(const std::string& message) {
  if (PyErr_WarnEx(PyExc_UserWarning, message.c_str(), 2) != 0) throw nb::python_error();
}

Loader open_loader(const std::vector<SourceFields>& given, const PythonLoaderOptions& options) {
  std::vector<LoaderSource> sources;
  sources.reserve(given.size());
  for (const auto& [path, split, domain, resample] : given) {
    sources.push_back({path, {split, domain}, resample});
  }
  const WithoutGil unlocked;
  return Internals::open(sources, options, options.fetch_command, check_signals);
}

// Python's threads take turns with the Loader, and none holds the GIL meanwhile.
class GuardedLoader {
 public:
  GuardedLoader(const std::vector<SourceFields>& sources, const PythonLoaderOptions& options)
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
    if (batch.truncated_tokens != 0) {
      Internals::corpus(loader_).warnings.raise(loader::Warnings::kTruncates,
                                                loader::kPadTruncates);
    }
    for (const std::string& message : take_warnings()) warn(message);
  }

  Loader loader_;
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

std::uint64_t rows_a_sample(GuardedLoader& self) {
  return self.with([](const Loader& loader) { return Internals::corpus(loader).rows_a_sample; },
                   true);
}

std::uint64_t next_sample(GuardedLoader& self) { return self.with(Internals::next_sample, true); }

void set_stride(GuardedLoader& self, std::uint64_t steps) {
  self.with([steps](Loader& loader) { Internals::set_stride(loader, steps); }, false);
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

}  // namespace

void bind_loader(nb::module_& module) {
  bind_loader_options(module);
  bind_random_reads(module);
  nb::class_<GuardedLoader>(
      module, "Loader",
      "As in <tokenmill/loader.h>. Threads take turns with it, and none holds the GIL meanwhile.")
      .def(nb::init<const std::vector<SourceFields>&, const PythonLoaderOptions&>(), "sources"_a,
           "options"_a)
      .def("next", &next_batch, "This rank's next batch, or None at the end.")
      .def("use_gpu", &use_gpu, "device"_a, "route"_a,
           "Opens the device on which next_on_gpu makes batches.")
      .def("next_on_gpu", &GuardedLoader::next_on_gpu, "stream"_a,
           "The next batch as DLPack arrays for use on that CUDA stream, or None at the end.")
      .def("gpu_read_stats", &gpu_read_stats,
           "The mode, bytes, GPU hits, host hits and disk reads, if the GPU reads the files.")
      .def(
          "sample",
          [](GuardedLoader& self, std::uint64_t n) {
            return self.to_arrays(guarded(&Loader::sample)(self, n), true);
          },
          "n"_a, "Sample n of the run, wherever the loader is.")
      .def("rows_a_sample", &rows_a_sample, "Two for preference pairs, and otherwise one.")
      .def("steps", guarded(&Loader::steps), "Those of the whole run, or None if it has no end.")
      .def("samples", guarded(&Loader::samples),
           "Those of the whole run on all ranks, or None if it has no end.")
      .def("step", guarded(&Loader::step), "The number of the next step.")
      .def("next_sample", &next_sample, "The number of the first sample in this rank's next batch.")
      .def("skip", guarded(&Loader::skip), "steps"_a,
           "Passes over so many steps without reading them.")
      .def("set_stride", &set_stride, "steps"_a,
           "Each batch then moves on by so many steps, as one of several DataLoader workers must.")
      .def("start_lap", guarded(&Loader::start_epoch), "lap"_a,
           "Goes to the start of that repetition of the run, which has its own shuffle.")
      .def("lap", guarded(&Loader::epoch), "Which repetition of the run this is.")
      .def("state", guarded(&Loader::state),
           "The place after the batches that were handed out, as JSON.")
      .def("load_state", guarded(&Loader::load_state), "state"_a, "new_weights"_a = false,
           "Goes on from a state. Raises Error if it is of other data or settings.")
      .def("trace", &trace, "step"_a,
           "Each document of a step on all ranks: where it is, and where it came from.")
      .def("plan", &plan,
           "For each source: its stored samples, share, planned samples, documents too long, and "
           "longest.")
      .def("take_warnings", &GuardedLoader::take_warnings, "Those since the last call.")
      .def(
          "stats",
          [](GuardedLoader& self) {
            const LoaderStats stats = guarded(&Loader::stats)(self);
            return nb::make_tuple(stats.batches, stats.wait_seconds, stats.elapsed_seconds,
                                  stats.pieces_made, stats.pieces_taken);
          },
          "Batches, seconds waited, seconds in all, and shared pieces made and taken.");
}

}  // namespace tokenmill
