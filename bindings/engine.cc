#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "engine/options.h"
#include "engine/prepare.h"
#include "gil.h"
#include "tokenmill/dataset.h"
#include "tokenmill/prepare.h"
#include "tokenmill/verify.h"

namespace nb = nanobind;
using nb::literals::operator""_a;

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

nb::list list_options() {
  nb::list options;
  for (const OptionSpec& spec : option_specs()) {
    options.append(nb::make_tuple(spec.name, spec.metavar, spec.help));
  }
  return options;
}

PrepareOptions parse_options(const std::vector<std::pair<std::string, std::string>>& given) {
  PrepareOptions options;
  for (const auto& [name, value] : given) set_option(options, name, value);
  check_options(options);
  return options;
}

std::function<void(const Progress&)> calling(const nb::callable& on_progress) {
  return [&on_progress](const Progress& now) {
    const WithGil locked;
    // Python runs signal handlers only when asked: this is where Ctrl-C stops a run.
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    on_progress(now.bytes_read, now.bytes_total, now.documents, now.tokens);
  };
}

std::string run_prepare(const std::vector<fs::path>& inputs, const fs::path& out,
                        const Tokenizer& tokenizer, const PrepareOptions& options,
                        const std::string& libraries, const nb::callable& on_progress,
                        const nb::callable& on_warning) {
  PrepareCallbacks callbacks;
  callbacks.on_progress = calling(on_progress);
  callbacks.on_warning = [&on_warning](const std::string& message) {
    const WithGil locked;
    on_warning(message);
  };
  const WithoutGil unlocked;
  return prepare({inputs.begin(), inputs.end()}, out, tokenizer, options, callbacks,
                 {.libraries = libraries})
      .json;
}

nb::tuple run_verify(const fs::path& folder, const nb::callable& on_progress) {
  VerifyReport report;
  {
    const WithoutGil unlocked;
    report = verify(folder, calling(on_progress));
  }
  nb::list damaged;
  for (const Damage& damage : report.damaged) {
    damaged.append(nb::make_tuple(damage.name, damage.problem));
  }
  return nb::make_tuple(report.shards, report.documents, report.tokens, damaged);
}

// A read-only view of the mapped shard, which keeps the Dataset alive.
nb::ndarray<nb::numpy, nb::ro> document(const Dataset& dataset, std::uint64_t index) {
  std::string_view stored;
  {
    const WithoutGil unlocked;
    stored = dataset.stored_tokens(index);
  }
  const unsigned width = dataset.token_bytes();
  return {stored.data(),
          {stored.size() / width},
          nb::find(&dataset),
          {},
          width == 2 ? nb::dtype<std::uint16_t>() : nb::dtype<std::int32_t>()};
}

}  // namespace

void bind_engine(nb::module_& module) {
  module.def("list_options", &list_options);
  nb::class_<PrepareOptions>(module, "PrepareOptions").def_static("parse", &parse_options);
  module.def("prepare", &run_prepare, "inputs"_a, "out"_a, "tokenizer"_a, "options"_a,
             "libraries"_a, "on_progress"_a, "on_warning"_a);
  module.def("verify", &run_verify, "folder"_a, "on_progress"_a);

  nb::class_<Dataset>(module, "Dataset")
      .def(nb::init<const fs::path&>(), "folder"_a)
      .def_prop_ro("size", &Dataset::size)
      .def_prop_ro("num_tokens", &Dataset::num_tokens)
      .def("document", &document, "index"_a)
      .def(
          "origin",
          [](const Dataset& self, std::uint64_t index) {
            const Origin origin = self.origin(index);
            return nb::make_tuple(origin.file, origin.line, origin.id);
          },
          "index"_a);
}

}  // namespace tokenmill
