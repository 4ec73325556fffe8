#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "gil.h"
#include "progress.h"
#include "tokenmill/dataset.h"
#include "tokenmill/verify.h"

namespace nb = nanobind;
using nb::literals::operator""_a;

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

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

void bind_folders(nb::module_& module) {
  module.def("verify", &run_verify, "folder"_a, "on_progress"_a);

  nb::class_<Dataset>(module, "Dataset")
      .def(
          "__init__",
          [](Dataset* self, const fs::path& folder, const std::string& split,
             const std::optional<std::string>& domain) {
            new (self) Dataset(folder, {.split = split, .domain = domain});
          },
          "folder"_a, "split"_a, "domain"_a.none())
      .def_prop_ro("domains", &Dataset::domains)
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
