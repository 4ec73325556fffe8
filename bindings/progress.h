#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/string_view.h>

#include <functional>

#include "gil.h"
#include "tokenmill/prepare.h"

namespace tokenmill {

// `on_progress` must outlive the result.
inline std::function<void(const Progress&)> calling(const nanobind::callable& on_progress) {
  return [&on_progress](const Progress& now) {
    const WithGil locked;
    // Python runs signal handlers only when asked: this is where Ctrl-C stops a run.
    if (PyErr_CheckSignals() != 0) throw nanobind::python_error();
    on_progress(now.bytes_read, now.bytes_total, now.documents, now.tokens, now.phase);
  };
}

}  // namespace tokenmill
