#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <utility>

#include "bindings.h"
#include "gil.h"
#include "loader/per_process.h"
#include "loader/share/shared_work.h"

namespace nb = nanobind;
using nb::literals::operator""_a;

namespace tokenmill {
namespace {

using loader::SharedWork;
using loader::ShareStats;

std::string_view view_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

// Bytes that a Python function makes, and that jobs share.
class SharedBytes {
 public:
  explicit SharedBytes(const nb::bytes& key) : key_(view_of(key)) { work(); }

  // Without `wait`, nothing if another job is making them.
  std::optional<nb::bytes> get(const nb::bytes& identity, const nb::callable& make, bool wait) {
    std::optional<nb::bytes> made;
    SharedWork::Bytes taken;
    const SharedWork::Piece piece{view_of(identity),
                                  [&](SharedWork::Bytes bytes) { taken = std::move(bytes); },
                                  [&] {
                                    const WithGil locked;
                                    made = nb::cast<nb::bytes>(make());
                                    return std::vector{view_of(*made)};
                                  }};
    {
      SharedWork& shared = work();
      const WithoutGil unlocked;
      if (wait) {
        shared.get(piece, check_signals);
      } else {
        shared.try_get(piece);
      }
    }
    return taken ? nb::bytes(taken->bytes().data(), taken->bytes().size()) : made;
  }

  std::pair<std::uint64_t, std::uint64_t> stats() {
    const ShareStats stats = work().stats();
    return {stats.made, stats.taken};
  }

  std::vector<std::string> take_warnings() { return warnings_.take(); }

 private:
  SharedWork& work() {
    if (work_.get() == nullptr) work_.reset(std::make_unique<SharedWork>(key_, warnings_));
    return *work_.get();
  }

  std::string key_;
  loader::Warnings warnings_;
  loader::PerProcess<SharedWork> work_;
};

}  // namespace

void bind_share(nb::module_& module) {
  nb::class_<SharedBytes>(
      module, "SharedBytes",
      "Bytes that one job makes, and this machine's others with the same key take.")
      .def(nb::init<const nb::bytes&>(), "key"_a)
      .def("get", &SharedBytes::get, "identity"_a, "make"_a, "wait"_a,
           "Takes them, or else calls `make`. Without `wait`, None while another job makes them.")
      .def("stats", &SharedBytes::stats, "How many pieces this job has made, and taken.")
      .def("take_warnings", &SharedBytes::take_warnings, "Those since the last call.");
}

}  // namespace tokenmill
