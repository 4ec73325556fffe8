#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "bindings.h"
#include "engine/overview/overview.h"
#include "engine/selection.h"
#include "engine/stored_checks.h"
#include "engine/stored_document.h"
#include "formats/shards/marks.h"
#include "gil.h"
#include "progress.h"
#include "table_library.h"
#include "tokenmill/convert.h"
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

nb::tuple run_convert(const fs::path& source, const fs::path& out, const std::string& format,
                      bool merge, bool drop_fields, bool overwrite,
                      const nb::callable& on_progress) {
  ConvertReport report;
  {
    const WithoutGil unlocked;
    report = convert(
        source, out,
        {.format = format, .merge = merge, .drop_fields = drop_fields, .overwrite = overwrite},
        calling(on_progress));
  }
  return nb::make_tuple(report.format, report.shards, report.documents, report.tokens);
}

nb::tuple read_document(const fs::path& folder, const std::string& split,
                        const std::optional<std::string>& domain, std::uint64_t index) {
  StoredDocument document;
  {
    const WithoutGil unlocked;
    document = stored_document(folder, {.split = split, .domain = domain}, index);
  }
  const auto& [file, line, id] = document.origin;
  nb::object cuts = nb::none();
  if (std::ranges::count(document.marks, kStartsRejected) > 0) {
    const auto [prompt, rejected] = pair_cuts(document.tokens, document.marks);
    cuts = nb::make_tuple(prompt, rejected);
  }
  return nb::make_tuple(file, line, id, document.tokens, document.text, document.fields,
                        nb::bytes(document.marks.data(), document.marks.size()), cuts);
}

std::string overview(const fs::path& folder, const Tokenizer* tokenizer, std::uint64_t sample,
                     const nb::callable& on_progress) {
  const WithoutGil unlocked;
  return overview_json(folder, tokenizer, sample, calling(on_progress));
}

std::uint64_t count_documents(const fs::path& folder, const std::string& split,
                              const std::optional<std::string>& domain) {
  std::uint64_t documents = 0;
  for (const ManifestShard& shard :
       select_shards(open_manifest(folder).shards, {.split = split, .domain = domain}, folder)) {
    check_sizes(folder, shard);
    documents += shard.documents;
  }
  return documents;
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

nb::ndarray<nb::numpy, const std::uint8_t> marks(const Dataset& dataset, std::uint64_t index) {
  Marks stored;
  {
    const WithoutGil unlocked;
    stored = dataset.marks(index);
  }
  return {stored.data(), {stored.size()}, nb::find(&dataset)};
}

const char* task(const Dataset& dataset) {
  if (dataset.task() == Training::kPretrain) return "pretrain";
  return dataset.task() == Training::kSft ? "sft" : "dpo";
}

}  // namespace

void bind_folders(nb::module_& module) {
  set_table_library(python_table_library());
  module.def("convert", &run_convert, "source"_a, "out"_a, "format"_a, "merge"_a, "drop_fields"_a,
             "overwrite"_a, "on_progress"_a,
             "Rewrites a prepared folder. Returns its format, shards, documents and tokens.");
  module.def("count_documents", &count_documents, "folder"_a, "split"_a, "domain"_a.none(),
             "How many documents a split or a domain has, in any format.");
  module.def(
      "check_manifest", [](const fs::path& folder) { open_manifest(folder); }, "folder"_a,
      "Raises Error unless the folder has a manifest that can be read.");
  module.def("overview", &overview, "folder"_a, "tokenizer"_a.none(), "sample"_a, "on_progress"_a,
             "The figures of the HTML report as JSON, from about `sample` documents.");
  module.def(
      "read_document", &read_document, "folder"_a, "split"_a, "domain"_a.none(), "index"_a,
      "One document in any format: file, line, id, tokens, text, fields, marks and a pair's cuts.");
  module.def("verify", &run_verify, "folder"_a, "on_progress"_a,
             "Reads a whole folder. Returns its shards, documents, tokens and damage.");

  nb::class_<Dataset>(module, "Dataset", "The mapped shards of one split or domain.")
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
      .def_prop_ro("task", &task)
      .def("document", &document, "index"_a, "A read-only view of a document's tokens.")
      .def("marks", &marks, "index"_a, "A read-only view of a document's loss mask.")
      .def(
          "origin",
          [](const Dataset& self, std::uint64_t index) {
            const Origin origin = self.origin(index);
            return nb::make_tuple(origin.file, origin.line, origin.id);
          },
          "index"_a, "A document's file, line and id.");
}

}  // namespace tokenmill
