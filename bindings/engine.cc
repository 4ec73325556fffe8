#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "base/cpus.h"
#include "bindings.h"
#include "engine/chat/chat_plan.h"
#include "engine/chat/schema_sample.h"
#include "engine/crew/worker.h"
#include "engine/identity.h"
#include "engine/options.h"
#include "engine/prepare.h"
#include "formats/inputs.h"
#include "gil.h"
#include "gpu/prepare/accelerator.h"
#include "lent_parts.h"
#include "progress.h"
#include "python_crew.h"
#include "tokenmill/prepare.h"

namespace nb = nanobind;
using nb::literals::operator""_a;

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

nb::list list_options() {
  nb::list options;
  for (const OptionSpec& spec : option_specs()) {
    options.append(nb::make_tuple(spec.name, spec.metavar, spec.help, spec.repeats()));
  }
  return options;
}

PrepareOptions parse_options(const std::vector<std::pair<std::string, std::string>>& given) {
  PrepareOptions options;
  for (const auto& [name, value] : given) set_option(options, name, value);
  check_options(options);
  check_chat_options(options);
  return options;
}

class PythonWorker {
 public:
  PythonWorker(const nb::bytes& briefing, const Tokenizer* tokenizer, const PrepareOptions& options,
               LentParts& lent, unsigned threads, unsigned machine_threads)
      : lent_(&lent) {
    const std::string_view bytes(briefing.c_str(), briefing.size());
    const WithoutGil unlocked;
    worker_ = std::make_unique<Worker>(bytes, tokenizer, options, lent.parts(),
                                       Worker::Share{threads, machine_threads});
  }

  nb::bytes run(const nb::bytes& order, const nb::callable& on_progress) {
    const std::string_view bytes(order.c_str(), order.size());
    std::string last;
    {
      const WithoutGil unlocked;
      last = worker_->run(bytes, [&](const std::string& account) {
        const WithGil locked;
        lent_->or_stop([&] { on_progress(nb::bytes(account.data(), account.size())); });
      });
    }
    return nb::bytes(last.data(), last.size());
  }

 private:
  LentParts* lent_;
  std::unique_ptr<Worker> worker_;
};

std::string run_prepare(const std::vector<fs::path>& inputs, const fs::path& out,
                        const Tokenizer* tokenizer, const PrepareOptions& options, LentParts& lent,
                        nb::handle crew, const nb::callable& on_progress,
                        const nb::callable& on_warning) {
  PythonCrew workers(crew);
  EngineParts parts = lent.parts();
  parts.open_accelerator = [](const std::string& name) {
    return gpu::new_accelerator(gpu::open_device(name));
  };
  if (!crew.is_none()) parts.crew = &workers;
  PrepareCallbacks callbacks;
  callbacks.on_progress = [&lent, show = calling(on_progress)](const Progress& now) {
    lent.or_stop([&] { show(now); });
  };
  callbacks.on_warning = [&on_warning](const std::string& message) {
    const WithGil locked;
    on_warning(message);
  };
  const WithoutGil unlocked;
  return prepare({inputs.begin(), inputs.end()}, out, tokenizer, options, callbacks, parts).json;
}

std::vector<std::string> detect_schemas(const std::vector<fs::path>& inputs,
                                        const LentParts& lent) {
  const WithoutGil unlocked;
  Host& host = *lent.parts().host;
  const auto ignore = [](const std::string&) {};
  if (const auto given = host.given_input()) return schema_of_given(*given, {}, host, ignore);
  ReadOptions reading;
  reading.host = &host;
  const auto tick = [] {};
  return schemas_of_files(find_inputs({inputs.begin(), inputs.end()}, {}, &host, tick).files, {},
                          reading, tick, ignore);
}

}  // namespace

void bind_engine(nb::module_& module) {
  module.def(
      "list_options", &list_options,
      "Each option of prepare: its name, its value's shape, its help, and whether it repeats.");
  module.def(
      "usable_cpus", [] { return usable_cpus(); },
      "How many CPUs this process may use, by its affinity and its cgroup.");
  module.attr("version") = tokenmill_version();
  nb::class_<PrepareOptions>(module, "PrepareOptions", "The checked options of a run.")
      .def_static("parse", &parse_options,
                  "From pairs of a name and a value, spelled as on the command line.")
      .def_prop_ro("runner", [](const PrepareOptions& self) { return runner_name(self.runner); })
      .def_ro("workers", &PrepareOptions::workers)
      .def_ro("ray_address", &PrepareOptions::ray_address);
  nb::class_<LentParts>(
      module, "LentParts",
      "What Python lends the engine: readers of other formats, and the user's stages.")
      .def(nb::init<const std::string&, nb::object, nb::list>(), "libraries"_a, "readers"_a,
           "stages"_a);
  nb::class_<PythonWorker>(module, "Worker",
                           "The engine in a worker process, set up by the driver's briefing.")
      .def(nb::init<const nb::bytes&, const Tokenizer*, const PrepareOptions&, LentParts&, unsigned,
                    unsigned>(),
           "briefing"_a, "tokenizer"_a.none(), "options"_a, "lent"_a, "threads"_a,
           "machine_threads"_a, nb::keep_alive<1, 3>(), nb::keep_alive<1, 5>())
      .def("run", &PythonWorker::run, "order"_a, "on_progress"_a,
           "Carries out the driver's order, and returns the last account of it.");
  module.def("detect_schemas", &detect_schemas, "inputs"_a, "lent"_a,
             "The name of the schema that each input's first records have.");
  module.def("prepare", &run_prepare, "inputs"_a, "out"_a, "tokenizer"_a.none(), "options"_a,
             "lent"_a, "crew"_a.none(), "on_progress"_a, "on_warning"_a,
             "Runs the whole job without the GIL, and returns the report as JSON.");
}

}  // namespace tokenmill
