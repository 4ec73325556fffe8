#include "stream/stream.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <atomic>
#include <mutex>
#include <thread>
#include <utility>

#include "batch_arrays.h"
#include "bindings.h"
#include "engine/stored_json.h"
#include "gil.h"
#include "gpu/batches/stream_batches.h"
#include "lent_parts.h"
#include "loader/per_process.h"
#include "loader_options.h"
#include "stream/shared_chunks.h"

namespace nb = nanobind;
using nb::literals::operator""_a;

namespace tokenmill {
namespace {

using loader::ShareStats;
using stream::Stream;

// Python's threads take turns with the Stream, and none holds the GIL meanwhile.
class GuardedStream {
 public:
  GuardedStream(const std::vector<std::filesystem::path>& inputs, const Tokenizer& tokenizer,
                const stream::Options& options, LentParts& lent, nb::callable on_warning,
                const nb::bytes& share_key)
      : lent_(&lent), on_warning_(std::move(on_warning)), arrays_(options.batches.seq_len) {
    const stream::Warn warn = [this](const std::string& message) {
      const WithGil locked;
      on_warning_(message);
    };
    const std::string key(share_key.c_str(), share_key.size());
    // Other threads may be waiting for a server.
    const auto poll = [&lent] { lent.or_stop(check_signals); };
    const WithoutGil unlocked;
    auto course =
        std::make_unique<stream::Course>(std::vector<std::string>(inputs.begin(), inputs.end()),
                                         tokenizer, options, lent.parts(), poll, warn);
    Stream::NewSource source = stream::chunk_maker;
    if (options.batches.share) {
      sharing_.reset(std::make_unique<stream::Sharing>(*course, key));
      for (const std::string& message : sharing_.get()->warnings.take()) warn(message);
      source = [this](const stream::Course& own) { return shared_chunks(own, *sharing_.get()); };
    }
    stream_.reset(std::make_unique<Stream>(std::move(course), warn, std::move(source)));
  }
  GuardedStream(const GuardedStream&) = delete;
  GuardedStream& operator=(const GuardedStream&) = delete;
  ~GuardedStream() { close(); }

  // A signal handler runs in the middle of next(), and may ask for the state to save it.
  template <typename Look>
  auto look(const Look& look) {
    if (stream_.get() == nullptr) throw gone();
    const WithoutGil unlocked;
    const std::scoped_lock lock(mutex_);
    if (stream_.get() == nullptr) throw gone();
    return look(*stream_.get());
  }

  template <typename Change>
  auto change(const Change& change) {
    return look([&](Stream& stream) {
      if (is_changing_) throw Error("a stream can't be moved or read while it waits for a batch");
      const Raised raised(is_changing_);
      return change(stream);
    });
  }

  std::optional<nb::dict> next() {
    std::optional<TrainingBatch> batch = change([&](Stream& stream) { return stream.next(poll_); });
    if (!batch) return std::nullopt;
    return arrays_.of(std::move(*batch));
  }

  void use_gpu(const std::string& device) {
    change([&](const Stream& stream) {
      gpu_.reset();
      gpu_.reset(std::make_unique<gpu::StreamBatches>(gpu::open_device(device), stream.course()));
    });
  }

  // `consumer` is the CUDA stream that the tensors are used on.
  std::optional<nb::dict> next_on_gpu(std::uintptr_t consumer) {
    const gpu::DeviceInfo* device = nullptr;
    std::optional<TrainingBatch> batch = change([&](Stream& stream) {
      if (gpu_.get() == nullptr) throw Error("this stream has no GPU");
      device = &gpu_.get()->info();
      return gpu_.get()->next(stream, poll_, consumer);
    });
    if (!batch) return std::nullopt;
    return arrays_.on(*device, std::move(*batch));
  }

  // Returns whether its threads have ended: not in a forked child, or in the middle of a call.
  bool close() {
    if (depth_ != loader::fork_depth()) return false;
    is_closing_ = true;
    lent_->stop();
    const WithoutGil unlocked;
    const std::scoped_lock lock(mutex_);
    if (is_changing_) return false;
    gpu_.reset();
    stream_.reset();
    sharing_.reset();
    return true;
  }

  // During a look().
  [[nodiscard]] ShareStats shared() const {
    return sharing_.get() == nullptr ? ShareStats{} : sharing_.get()->work.stats();
  }

 private:
  class Raised {
   public:
    explicit Raised(bool& flag) : flag_(&flag) { flag = true; }
    Raised(const Raised&) = delete;
    Raised& operator=(const Raised&) = delete;
    ~Raised() { *flag_ = false; }

   private:
    bool* flag_;
  };

  [[nodiscard]] Error gone() const {
    if (depth_ == loader::fork_depth()) return Error{"the stream is closed"};
    return Error{"a stream's threads don't survive a fork; make it in the process that reads it"};
  }

  LentParts* lent_;
  nb::callable on_warning_;
  BatchArrays arrays_;
  std::uint64_t depth_ = loader::fork_depth();
  std::atomic<bool> is_closing_ = false;
  stream::Poll poll_ = [this] {
    check_signals();
    if (is_closing_) throw gone();
  };
  std::recursive_mutex mutex_;
  bool is_changing_ = false;
  loader::PerProcess<stream::Sharing> sharing_;
  loader::PerProcess<Stream> stream_;
  loader::PerProcess<gpu::StreamBatches> gpu_;
};

std::string stats_of(const Stream& stream, ShareStats shared) {
  JsonWriter json;
  json.number("batches", stream.stats().batches);
  json.exact("wait_seconds", stream.stats().wait_seconds);
  json.exact("elapsed_seconds", stream.stats().elapsed_seconds);
  json.number("pieces_made", shared.made);
  json.number("pieces_taken", shared.taken);
  json.number("epochs_read", stream.reached().epoch);
  json.number("bad_files", stream.course().job->skipped.size());
  json.number("bad_shards", stream.reached().bad_shards);
  write_counts(stream.reached().counts, json);
  return json.finish();
}

template <typename Result>
auto looking(Result (Stream::*method)() const) {
  return [method](GuardedStream& self) { return self.look(std::mem_fn(method)); };
}

template <typename Argument>
auto changing(void (Stream::*method)(Argument)) {
  return [method](GuardedStream& self, Argument argument) {
    self.change([&](Stream& stream) { (stream.*method)(argument); });
  };
}

}  // namespace

void bind_stream(nb::module_& module) {
  nb::class_<stream::Options>(module, "StreamOptions",
                              "The options of a stream's documents and of its batches.")
      .def(nb::init<const PrepareOptions&, const PythonLoaderOptions&, std::uint64_t, bool>(),
           "documents"_a, "batches"_a, "buffer_tokens"_a, "held_out"_a)
      .def(
          "check", [](const stream::Options& self) { stream::check_options(self); },
          "Raises UsageError for any that a stream can't take.");
  nb::class_<GuardedStream>(module, "Stream",
                            "One rank's batches from raw files. Threads take turns with it, and "
                            "none holds the GIL meanwhile.")
      .def(nb::init<const std::vector<std::filesystem::path>&, const Tokenizer&,
                    const stream::Options&, LentParts&, nb::callable, const nb::bytes&>(),
           "inputs"_a, "tokenizer"_a, "options"_a, "lent"_a, "on_warning"_a, "share_key"_a,
           nb::keep_alive<1, 3>(), nb::keep_alive<1, 5>())
      .def("next", &GuardedStream::next, "The next batch, or None at the end.")
      .def("use_gpu", &GuardedStream::use_gpu, "device"_a,
           "Opens the device on which next_on_gpu makes batches.")
      .def("next_on_gpu", &GuardedStream::next_on_gpu, "stream"_a,
           "The next batch as DLPack arrays for use on that CUDA stream, or None at the end.")
      .def(
          "rows_a_sample",
          [](GuardedStream& self) {
            return self.look([](const Stream& stream) { return stream.course().rows_a_sample; });
          },
          "Two for preference pairs, and otherwise one.")
      .def("steps", looking(&Stream::steps),
           "Those of the whole run, or None if the options don't tell.")
      .def("step", looking(&Stream::step), "The number of the next step.")
      .def("next_sample", looking(&Stream::next_sample),
           "The number of the first sample in the next batch.")
      .def("skip", changing(&Stream::skip), "steps"_a,
           "Passes over so many steps, which are read before the next batch.")
      .def("start_lap", changing(&Stream::start_lap), "lap"_a,
           "Goes to the start of that repetition of the run, which has its own shuffle.")
      .def("lap", looking(&Stream::lap), "Which repetition of the run this is.")
      .def("state", looking(&Stream::state),
           "The place after the batches that were handed out, as JSON.")
      .def("load_state", changing(&Stream::load_state), "state"_a,
           "Goes on from a state. Raises Error if it is of other data or settings.")
      .def(
          "stats",
          [](GuardedStream& self) {
            return self.look([&](const Stream& stream) { return stats_of(stream, self.shared()); });
          },
          "The waiting times and the counts of records, as JSON.")
      .def("close", &GuardedStream::close, "Returns whether its threads have ended.");
}

}  // namespace tokenmill
