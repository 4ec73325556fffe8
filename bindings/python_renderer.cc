#include "python_renderer.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>

#include "gil.h"

namespace nb = nanobind;

namespace tokenmill {

LoadedTemplate PythonRenderer::load(const TemplateChoice& choice) {
  const WithGil locked;
  const nb::bytes option(choice.option.data(), choice.option.size());
  const auto [name, source, libraries, is_file] =
      nb::cast<std::tuple<std::string, std::string, std::string, bool>>(
          readers_.attr("load_template")(nb::cast(*choice.files, nb::rv_policy::reference), option,
                                         choice.bos, choice.eos, choice.eos_wins));
  return {.name = name, .source = source, .libraries = libraries, .is_file = is_file};
}

std::string PythonRenderer::render(std::string_view requests) {
  const WithGil locked;
  const nb::bytes reply(readers_.attr("render")(nb::bytes(requests.data(), requests.size())));
  return {reply.c_str(), reply.size()};
}

}  // namespace tokenmill
