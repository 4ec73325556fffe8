#include "python_host.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <cstring>
#include <exception>
#include <utility>

#include "base/utf8.h"
#include "gil.h"

namespace nb = nanobind;

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

// Any thread may let go of it.
using Shared = std::shared_ptr<nb::object>;

Shared share(nb::object object) {
  return {new nb::object(std::move(object)), [](const nb::object* last) {
            const WithGil locked;
            delete last;
          }};
}

std::string text_of(nb::handle text) {
  const nb::bytes encoded(text.attr("encode")("utf-8", "replace"));
  return {encoded.c_str(), encoded.size()};
}

// Runs `step` with the GIL. Only a BadInput is the input's fault; any other exception goes to the
// caller of prepare() as it is.
template <typename Step>
auto call(const fs::path& path, const Step& step) {
  const WithGil locked;
  try {
    return step();
  } catch (const nb::python_error& error) {
    if (!error.matches(nb::module_::import_("tokenmill._inputs").attr("BadInput"))) throw;
    throw file_error(path, text_of(nb::str(error.value())));
  }
}

class PythonStored final : public Stored {
 public:
  PythonStored(fs::path path, nb::object reader)
      : path_(std::move(path)), reader_(share(std::move(reader))) {}

  std::size_t read_at(std::uint64_t offset, std::span<char> out) override {
    return call(path_, [&] {
      std::size_t filled = 0;
      while (filled < out.size()) {
        const nb::bytes piece(reader_->attr("read_some")(offset + filled, out.size() - filled));
        if (piece.size() == 0) break;
        filled += std::string_view(piece.c_str(), piece.size())
                      .copy(out.data() + filled, out.size() - filled);
      }
      return filled;
    });
  }

 private:
  fs::path path_;
  Shared reader_;
};

// `file` has a name and open().
Location location_of(nb::handle file, Access access) {
  Location location;
  location.path = text_of(file.attr("name"));
  location.access = access;
  location.open = [path = location.path, kept = share(nb::borrow(file))] {
    return call(path, [&] { return std::make_shared<PythonStored>(path, kept->attr("open")()); });
  };
  return location;
}

RemoteFile remote_file(nb::handle file) {
  Location location = location_of(
      file, nb::cast<bool>(file.attr("can_seek")) ? Access::kAnywhere : Access::kFromStart);
  location.stamp.bytes = nb::cast<std::optional<std::uint64_t>>(file.attr("size")).value_or(0);
  location.stamp.modified_ns = nb::cast<std::uint64_t>(file.attr("version_number"));
  location.has_changed = [path = location.path, kept = share(nb::borrow(file))] {
    return call(path, [&] { return nb::cast<bool>(kept->attr("has_changed")()); });
  };
  return {.location = std::move(location),
          .url = text_of(file.attr("url")),
          .inside = text_of(file.attr("inside"))};
}

// A failure to read a table's bytes passes through pyarrow, which would make it one of its own.
using Failure = std::shared_ptr<std::exception_ptr>;

nb::object reading_function(const std::shared_ptr<Stored>& stored, const Failure& failure) {
  return nb::cpp_function([stored, failure](std::uint64_t offset, std::size_t size) {
    std::string bytes(size, '\0');
    try {
      const WithoutGil unlocked;
      bytes.resize(stored->read_at(offset, bytes));
    } catch (...) {
      *failure = std::current_exception();
      throw nb::value_error("the table's bytes can't be read");
    }
    return nb::bytes(bytes.data(), bytes.size());
  });
}

// A tokenmill._inputs.tables.Table.
class PythonTable final : public TableReader {
 public:
  PythonTable(fs::path path, nb::object table, Failure failure)
      : path_(std::move(path)), table_(share(std::move(table))), failure_(std::move(failure)) {}

  void export_schema(ArrowSchema* out) override { invoke("export_schema", address(out)); }
  std::vector<std::uint64_t> group_starts() override {
    return invoke<std::vector<std::uint64_t>>("group_starts");
  }
  void start(const std::optional<std::vector<ColumnPath>>& columns, std::uint64_t begin,
             std::uint64_t end) override {
    invoke("start", columns, begin, end);
  }
  bool next(ArrowSchema* schema, ArrowArray* array) override {
    const std::optional<std::uint64_t> position =
        invoke("export_next", address(schema), address(array));
    position_ = position.value_or(position_);
    return position.has_value();
  }
  [[nodiscard]] std::uint64_t position() const override { return position_; }

 private:
  static std::uintptr_t address(void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

  template <typename Result = std::optional<std::uint64_t>, typename... Arguments>
  Result invoke(const char* method, const Arguments&... arguments) {
    Result result;
    try {
      call(path_, [&] { result = nb::cast<Result>(table_->attr(method)(arguments...)); });
    } catch (...) {
      if (!*failure_) throw;
    }
    if (*failure_) std::rethrow_exception(*failure_);
    return result;
  }

  fs::path path_;
  Shared table_;
  Failure failure_;
  std::uint64_t position_ = 0;
};

}  // namespace

void PythonHost::stop() noexcept {
  const WithGil locked;
  if (PyObject_SetAttrString(readers_.ptr(), "stopped", Py_True) != 0) PyErr_Clear();
}

void PythonHost::check_stop() {
  call({}, [&] { readers_.attr("check_stop")(); });
}

std::optional<Location> PythonHost::given_input() {
  return call({}, [&]() -> std::optional<Location> {
    const nb::object given = readers_.attr("given");
    if (given.is_none()) return std::nullopt;
    Location location = location_of(given, Access::kOnce);
    if (nb::cast<bool>(given.attr("is_table"))) location.open = nullptr;
    return location;
  });
}

std::vector<std::string> PythonHost::sample_given(const std::vector<std::string>& fields,
                                                  std::size_t count) {
  return call({}, [&] {
    return nb::cast<std::vector<std::string>>(readers_.attr("given").attr("sample")(fields, count));
  });
}

void PythonHost::narrow_given(const std::vector<std::string>& fields) {
  call({}, [&] { readers_.attr("given").attr("use_only")(fields); });
}

std::unique_ptr<TableReader> PythonHost::open_given_table() {
  return call({}, [&] {
    const nb::object given = readers_.attr("given");
    return std::make_unique<PythonTable>(text_of(given.attr("name")), given.attr("open")(),
                                         std::make_shared<std::exception_ptr>());
  });
}

std::vector<RemoteFile> PythonHost::list(const std::string& url) {
  if (!utf8::is_valid(url)) throw UsageError("an input's URL is not UTF-8");
  return call({}, [&] {
    std::vector<RemoteFile> files;
    for (const nb::handle file : readers_.attr("files_at")(url)) files.push_back(remote_file(file));
    return files;
  });
}

std::unique_ptr<TableReader> PythonHost::open_table(const TableFile& file) {
  return call(file.path, [&] {
    const auto failure = std::make_shared<std::exception_ptr>();
    const nb::object source = file.access == Access::kLocal
                                  ? nb::bytes(file.path.c_str())
                                  : reading_function(file.stored, failure);
    const auto size = file.access <= Access::kAnywhere ? std::optional(file.bytes) : std::nullopt;
    return std::make_unique<PythonTable>(
        file.path, readers_.attr("open_table")(file.format, source, size), failure);
  });
}

void PythonHost::require(const fs::path& path, std::string_view kind) {
  call(path, [&] { readers_.attr("require")(printable(path.native()), kind); });
}

Page PythonHost::extract(const fs::path& path, std::string_view kind, std::string_view content,
                         std::string_view encoding) {
  return call(path, [&] {
    const nb::object page = readers_.attr("extract")(
        printable(path.native()), kind, nb::bytes(content.data(), content.size()), encoding);
    return Page{.text = text_of(page.attr("text")),
                .title = text_of(page.attr("title")),
                .dropped = text_of(page.attr("dropped")),
                .problem = text_of(page.attr("problem")),
                .repaired = nb::cast<bool>(page.attr("repaired"))};
  });
}

std::string PythonHost::libraries() {
  return call({}, [&] { return text_of(readers_.attr("libraries")()); });
}

}  // namespace tokenmill
