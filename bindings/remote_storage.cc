#include "engine/remote_storage.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <utility>

#include "base/local_file.h"
#include "base/quoting.h"
#include "base/utf8.h"
#include "bindings.h"
#include "gil.h"

namespace nb = nanobind;

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

// A tokenmill._s3_folder.S3Folder, whose failures are OSErrors.
class PythonStorage final : public Storage {
 public:
  explicit PythonStorage(const fs::path& url) {
    if (!utf8::is_valid(url.native())) throw UsageError("the output's URL is not UTF-8");
    call(url, [&] {
      folder_ = nb::module_::import_("tokenmill._s3_folder").attr("S3Folder")(url.native());
    });
  }
  PythonStorage(const PythonStorage&) = delete;
  PythonStorage& operator=(const PythonStorage&) = delete;
  ~PythonStorage() override {
    const WithGil locked;
    folder_.reset();
  }

  std::unique_ptr<WritableFile> create(const fs::path& path) override {
    return create_scratch_file(path);
  }
  void rename(const fs::path& from, const fs::path& to) override {
    call(to, [&] { folder_.attr("upload")(nb::bytes(from.c_str()), to.native()); });
    local_storage().remove(from);
  }
  void make_folder(const fs::path& /*folder*/) override {}
  void sync_folder(const fs::path& /*folder*/) override {}
  void remove(const fs::path& path) override {
    call(path, [&] { folder_.attr("remove")(path.native()); });
  }

  std::optional<StorageEntry> find(const fs::path& path) override {
    std::optional<std::pair<bool, std::uint64_t>> found;
    call(path, [&] { found = nb::cast<decltype(found)>(folder_.attr("find")(path.native())); });
    if (!found) return std::nullopt;
    return StorageEntry{path, found->first, found->second};
  }
  std::vector<StorageEntry> list(const fs::path& folder) override {
    std::vector<std::tuple<std::string, bool, std::uint64_t>> found;
    call(folder,
         [&] { found = nb::cast<decltype(found)>(folder_.attr("entries")(folder.native())); });
    std::vector<StorageEntry> entries;
    entries.reserve(found.size());
    for (const auto& [name, is_folder, bytes] : found) {
      entries.push_back({folder / name, is_folder, bytes});
    }
    return entries;
  }
  std::string read(const fs::path& path, std::uint64_t offset, std::uint64_t most) override {
    if (!is_remote(path)) return local_storage().read(path, offset, most);  // A staged file.
    std::string content;
    call(path, [&] {
      const auto bytes = nb::cast<nb::bytes>(folder_.attr("read")(path.native(), offset, most));
      content.assign(bytes.c_str(), bytes.size());
    });
    return content;
  }

  std::shared_ptr<void> lock(const fs::path& folder) override {
    call(folder, [&] { folder_.attr("lock")(); });
    return {this, [](PythonStorage* self) { self->tell("unlock"); }};
  }
  void interrupt() override { tell("interrupt"); }

 private:
  template <typename Step>
  static void call(const fs::path& path, const Step& step) {
    const WithGil locked;
    try {
      step();
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_OSError)) throw;
      throw SystemError(file_error(path, nb::str(error.value()).c_str()));
    }
  }

  // For the methods that run while another failure is on its way to the caller.
  void tell(const char* method) noexcept {
    const WithGil locked;
    Py_XDECREF(PyObject_CallMethod(folder_.ptr(), method, nullptr));
    PyErr_Clear();
  }

  nb::object folder_;
};

}  // namespace

void bind_remote_storage() {
  register_remote_storage([](const fs::path& url) -> std::unique_ptr<Storage> {
    return std::make_unique<PythonStorage>(url);
  });
}

}  // namespace tokenmill
