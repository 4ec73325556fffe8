#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>

#include <algorithm>
#include <initializer_list>
#include <stdexcept>
#include <utility>

#include "bindings.h"
#include "gil.h"
#include "train/causal_core.h"
#include "train/rolling_windows.h"

namespace nb = nanobind;
using nb::literals::operator""_a;

namespace tokenmill {
namespace {

template <typename Value>
using Array = nb::ndarray<Value, nb::c_contig, nb::device::cpu>;

template <typename Value>
Value* data_of(const Array<Value>& array, std::initializer_list<std::size_t> shape) {
  const auto same = [](std::size_t a, std::int64_t b) { return std::cmp_equal(a, b); };
  if (!std::ranges::equal(shape, std::span(array.shape_ptr(), array.ndim()), same)) {
    throw std::invalid_argument("the core's arrays don't agree in shape");
  }
  return array.data();
}

template <typename Real>
train::CoreLayout layout_of(const Array<Real>& g, const Array<const bool>& starts,
                            const Array<const bool>& active) {
  if (g.ndim() != 4 || g.shape(2) != 2) throw std::invalid_argument("g has the wrong shape");
  const std::size_t rows = g.shape(0);
  const std::size_t length = g.shape(1);
  return {rows, length, g.shape(3), data_of(starts, {rows, length}),
          data_of(active, {rows, length})};
}

template <typename Real>
void scan(const Array<const bool>& starts, const Array<const bool>& active,
          const Array<const Real>& a, const Array<const Real>& eta, const Array<Real>& g) {
  const train::CoreLayout is = layout_of(g, starts, active);
  train::scan_core(is, data_of(a, {is.rows, is.length, is.channels}), data_of(eta, {is.channels}),
                   g.data());
}

template <typename Real>
void sweep(const Array<const bool>& starts, const Array<const bool>& active,
           const Array<const Real>& g, const Array<const Real>& g_gradient,
           const Array<Real>& a_gradient, const Array<Real>& eta_gradient) {
  const train::CoreLayout is = layout_of(g, starts, active);
  train::sweep_core(is, g.data(), data_of(g_gradient, {is.rows, is.length, 2, is.channels}),
                    data_of(a_gradient, {is.rows, is.length, is.channels}),
                    data_of(eta_gradient, {is.channels}));
}

// No array is converted: results would be written to a copy.
template <typename Real>
void bind_core(nb::module_& module) {
  module.def("scan_core", scan<Real>, "starts"_a.noconvert(), "active"_a.noconvert(),
             "a"_a.noconvert(), "eta"_a.noconvert(), "g"_a.noconvert(),
             "Runs ResNet-BK's causal core along each row, into `g`.");
  module.def("sweep_core", sweep<Real>, "starts"_a.noconvert(), "active"_a.noconvert(),
             "g"_a.noconvert(), "g_gradient"_a.noconvert(), "a_gradient"_a.noconvert(),
             "eta_gradient"_a.noconvert(),
             "The gradients of scan_core, into `a_gradient` and `eta_gradient`.");
}

template <typename Value>
nb::object copied(Value* values, std::size_t rows, std::size_t columns) {
  return nb::ndarray<nb::numpy, Value>(values, {rows, columns}).cast(nb::rv_policy::copy);
}

nb::object next_windows(train::RollingWindows& windows, std::size_t most_tokens) {
  train::WindowBatch batch = windows.next(most_tokens);
  if (batch.rows == 0) return nb::none();
  return nb::make_tuple(copied(batch.inputs.data(), batch.rows, batch.width),
                        copied(batch.labels.data(), batch.rows, batch.width));
}

nb::object units(const train::RollingWindows& windows) {
  std::vector<double> table;
  table.reserve(3 * windows.units().size());
  for (const auto& [nats, tokens, bytes] : windows.units()) {
    table.insert(table.end(), {nats, tokens, bytes});
  }
  return copied(table.data(), windows.units().size(), 3);
}

}  // namespace

void bind_train(nb::module_& module) {
  bind_core<float>(module);
  bind_core<double>(module);

  nb::class_<train::ScoredText>(module, "ScoredText",
                                "The passages of a Dataset that a model is scored on.")
      .def(
          "__init__",
          [](train::ScoredText* self, const Dataset& dataset, const Tokenizer& tokenizer,
             std::optional<TokenId> bos, std::optional<TokenId> eos, std::uint64_t max_tokens) {
            const WithoutGil unlocked;
            new (self) train::ScoredText(dataset, tokenizer, {bos, eos}, max_tokens);
          },
          "dataset"_a, "tokenizer"_a, "bos"_a.none(), "eos"_a.none(), "max_tokens"_a)
      .def_prop_ro("documents",
                   [](const train::ScoredText& self) { return self.passages().size(); })
      .def_prop_ro("tokens", [](const train::ScoredText& self) {
        std::uint64_t tokens = 0;
        for (const train::Passage& passage : self.passages()) tokens += passage.size();
        return tokens;
      });

  nb::class_<train::RollingWindows>(
      module, "RollingWindows",
      "Cuts a ScoredText into windows in which each token is scored once.")
      .def(nb::init<const train::ScoredText&, std::size_t, std::uint32_t>(), "text"_a, "context"_a,
           "unit_tokens"_a, nb::keep_alive<1, 2>())
      .def("next", &next_windows, "most_tokens"_a,
           "The inputs and labels of the next windows, or None at the end.")
      .def(
          "add_losses",
          [](train::RollingWindows& self, const Array<const float>& losses) {
            self.add_losses({losses.data(), losses.size()});
          },
          "losses"_a, "Takes the loss of each label in the last windows.")
      .def("units", &units, "A row of nats, tokens and bytes for each unit of text.");
}

}  // namespace tokenmill
