#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "engine/options.h"
#include "engine/prepare.h"
#include "gil.h"
#include "progress.h"
#include "python_host.h"
#include "tokenmill/prepare.h"
#include "user_stages.h"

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
  return options;
}

std::string run_prepare(const std::vector<fs::path>& inputs, const fs::path& out,
                        const Tokenizer* tokenizer, const PrepareOptions& options,
                        const std::string& libraries, const nb::object& readers,
                        const nb::list& stages, const nb::callable& on_progress,
                        const nb::callable& on_warning) {
  PythonHost host(readers);
  UserStages user_stages(stages);
  const EngineParts parts{.libraries = libraries,
                          .host = &host,
                          .user_stages = user_stages.specs(),
                          .user_stages_record = user_stages.record()};
  PrepareCallbacks callbacks;
  callbacks.on_progress = [&host, &user_stages, show = calling(on_progress)](const Progress& now) {
    try {
      show(now);
    } catch (...) {
      host.stop();
      user_stages.stop();
      throw;
    }
  };
  callbacks.on_warning = [&on_warning](const std::string& message) {
    const WithGil locked;
    on_warning(message);
  };
  const WithoutGil unlocked;
  return prepare({inputs.begin(), inputs.end()}, out, tokenizer, options, callbacks, parts).json;
}

}  // namespace

void bind_engine(nb::module_& module) {
  module.def("list_options", &list_options);
  nb::class_<PrepareOptions>(module, "PrepareOptions").def_static("parse", &parse_options);
  module.def("prepare", &run_prepare, "inputs"_a, "out"_a, "tokenizer"_a.none(), "options"_a,
             "libraries"_a, "readers"_a, "stages"_a, "on_progress"_a, "on_warning"_a);
}

}  // namespace tokenmill
