#include "table_library.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <cstdint>
#include <new>
#include <utility>

#include "base/quoting.h"
#include "gil.h"

namespace nb = nanobind;

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

nb::object table_files() { return nb::module_::import_("tokenmill._table_files"); }

std::uintptr_t address(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

// Failures leave as the Error that `explain` makes of their message, since the engine's threads
// know nothing of Python.
template <typename Call, typename Explain>
auto in_python(const Call& call, const Explain& explain) {
  const WithGil locked;
  try {
    return call();
  } catch (nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    if (error.matches(PyExc_MemoryError)) throw std::bad_alloc();
    throw explain(nb::str(error.value()).c_str());
  }
}

// Not the fault of an input, so --on-bad-file skip must not take it for one.
SystemError library_failure(const std::string& message) {
  return SystemError(Error("pyarrow failed: " + printable(message)));
}

// A Python object that any thread may destroy.
struct Held {
  Held() = default;
  Held(const Held&) = delete;
  Held& operator=(const Held&) = delete;
  ~Held() {
    const WithGil locked;
    object.reset();
  }

  nb::object object;
};

class PythonEncoder final : public TableEncoder {
 public:
  explicit PythonEncoder(std::string_view format) {
    in_python([&] { writer_.object = table_files().attr("Writer")(format); }, library_failure);
  }

  void write(ArrowSchema& schema, ArrowArray& rows, StagedFile& file) override {
    append_result(file, "write", address(&schema), address(&rows));
  }
  void finish(StagedFile& file) override { append_result(file, "finish"); }

 private:
  // The file is written without the GIL.
  template <typename... Arguments>
  void append_result(StagedFile& file, const char* method, Arguments... arguments) {
    Held result;
    const auto call = [&] {
      result.object = writer_.object.attr(method)(arguments...);
      const auto bytes = nb::cast<nb::bytes>(result.object);
      return std::string_view(bytes.c_str(), bytes.size());
    };
    file.append(in_python(call, library_failure));
  }

  Held writer_;
};

class PythonDecoder final : public TableDecoder {
 public:
  PythonDecoder(std::string_view format, fs::path path) : path_(std::move(path)) {
    in_python([&] { reader_.object = table_files().attr("Reader")(format, path_); },
              library_failure);
  }

  bool read(ArrowSchema& schema, ArrowArray& rows) override {
    return in_python(
        [&] {
          return nb::cast<bool>(reader_.object.attr("read")(address(&schema), address(&rows)));
        },
        [this](const std::string& message) {
          return damaged(path_, "it is damaged (" + message + ')');
        });
  }

 private:
  fs::path path_;
  Held reader_;
};

class PythonTableLibrary final : public TableLibrary {
 public:
  [[nodiscard]] std::string version() const override {
    return in_python([] { return nb::cast<std::string>(table_files().attr("VERSION")); },
                     library_failure);
  }
  [[nodiscard]] std::unique_ptr<TableEncoder> encoder(std::string_view format) const override {
    return std::make_unique<PythonEncoder>(format);
  }
  [[nodiscard]] std::unique_ptr<TableDecoder> decoder(std::string_view format,
                                                      const fs::path& path) const override {
    return std::make_unique<PythonDecoder>(format, path);
  }
};

}  // namespace

const TableLibrary& python_table_library() {
  static const PythonTableLibrary kLibrary;
  return kLibrary;
}

}  // namespace tokenmill
