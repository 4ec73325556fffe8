#include <string>

#include "base/utf8.h"
#include "bindings.h"
#include "tokenmill/error.h"
#include "tokenmill/tokenizer.h"

namespace nb = nanobind;

namespace {

// Unlike nb::exception, this copes with messages that hold a file name which is not UTF-8.
template <typename Thrown>
nb::object bind_error(nb::module_& module, const char* name, nb::handle base, const char* doc) {
  const std::string full_name = std::string("tokenmill.") + name;
  const nb::object type =
      nb::steal(PyErr_NewExceptionWithDoc(full_name.c_str(), doc, base.ptr(), nullptr));
  module.attr(name) = type;
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* python_type) {
        try {
          std::rethrow_exception(thrown);
        } catch (const Thrown& error) {
          PyErr_SetString(static_cast<PyObject*>(python_type),
                          tokenmill::utf8::repaired(error.what()).c_str());
        }
      },
      type.ptr());
  return type;
}

}  // namespace

NB_MODULE(_native, module) {
  nb::set_leak_warnings(false);  // A daemon thread's objects outlive the interpreter.
  const nb::object error = bind_error<tokenmill::Error>(
      module, "Error", PyExc_Exception, "A failure; the message names the cause and the fix.");
  bind_error<tokenmill::UsageError>(module, "UsageError", error,
                                    "The options make no sense, whatever the data holds.");
  bind_error<tokenmill::UnsupportedTokenizer>(module, "UnsupportedTokenizer", error,
                                              "The tokenizer has a part that is not native.");
  tokenmill::bind_tokenizer(module);
  tokenmill::bind_engine(module);
  tokenmill::bind_filters(module);
  tokenmill::bind_folders(module);
  tokenmill::bind_gpu(module);
  tokenmill::bind_gpu_prepare(module);
  tokenmill::bind_gpu_reads(module);
  tokenmill::bind_loader(module);
  tokenmill::bind_minhash(module);
  tokenmill::bind_share(module);
  tokenmill::bind_stream(module);
  tokenmill::bind_remote_storage();
  tokenmill::bind_train(module);
}
