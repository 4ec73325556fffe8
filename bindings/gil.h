#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

// Guards for the GIL that are safe in a daemon thread. When such a thread asks for the GIL while
// the interpreter exits, Python unwinds its stack, which aborts the process at the first destructor
// on the way. These park the thread instead, as Python 3.14 does.
namespace tokenmill {

template <typename Take>
void take_gil_or_park(Take take) {
  try {
    take();
  } catch (...) {
    for (;;) pause();
  }
}

class WithoutGil {
 public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() {
    take_gil_or_park([this] { PyEval_RestoreThread(thread_); });
  }

 private:
  PyThreadState* thread_ = PyEval_SaveThread();
};

class WithGil {
 public:
  WithGil() {
    take_gil_or_park([this] { before_ = PyGILState_Ensure(); });
  }
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;
  ~WithGil() {
    // The Python code that ran under this guard has lost the GIL to the interpreter's exit.
    while (was_running_ && Py_IsInitialized() == 0) pause();
    PyGILState_Release(before_);
  }

 private:
  bool was_running_ = Py_IsInitialized() != 0;
  PyGILState_STATE before_{};
};

// Python runs signal handlers only when asked: this is where Ctrl-C ends a wait.
inline void check_signals() {
  const WithGil locked;
  if (PyErr_CheckSignals() != 0) throw nanobind::python_error();
}

}  // namespace tokenmill
