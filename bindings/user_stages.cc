#include "user_stages.h"

#include <nanobind/stl/string.h>

#include "base/names.h"
#include "gil.h"
#include "stages/text_rewriter.h"

namespace nb = nanobind;

namespace tokenmill {
namespace {

void append_text(nb::handle text, Row& row, Buffer<char>& out) {
  Py_ssize_t size = 0;
  if (const char* const bytes = PyUnicode_AsUTF8AndSize(text.ptr(), &size)) {
    out.append({bytes, static_cast<std::size_t>(size)});
    return;
  }
  if (PyErr_ExceptionMatches(PyExc_UnicodeEncodeError) == 0) throw nb::python_error();
  PyErr_Clear();
  // Through UTF-16, a pair of surrogates becomes its character and a lone one U+FFFD.
  const nb::object units =
      nb::steal(PyUnicode_AsEncodedString(text.ptr(), "utf-16", "surrogatepass"));
  if (!units.is_valid()) throw nb::python_error();
  row.repaired = true;
  append_text(units.attr("decode")("utf-16", "replace"), row, out);
}

class UserStage final : public Stage {
 public:
  UserStage(UserStages& all, nb::handle stage, const char* reason)
      : all_(&all), stage_(stage), reason_(reason) {}

  void run(Batch& batch) override {
    const WithGil locked;
    nb::list texts;
    for (std::size_t i = 0; i < batch.rows.size(); ++i) {
      const std::string_view text = batch.text_of(i);
      if (batch.rows[i].dropped == nullptr) texts.append(nb::str(text.data(), text.size()));
    }
    if (nb::len(texts) == 0) return;
    const nb::list results = all_->call(stage_, texts);
    std::size_t next = 0;
    rewriter_.run(batch, [&](std::size_t row, Buffer<char>& out) {
      const nb::object result = results[next++];
      if (nb::isinstance<nb::str>(result)) {
        append_text(result, batch.rows[row], out);
        return true;
      }
      if (result.ptr() != Py_True) batch.rows[row].dropped = reason_;
      return false;
    });
    drop_blank_->run(batch);
  }

 private:
  UserStages* all_;
  nb::handle stage_;
  const char* reason_;
  TextRewriter rewriter_;
  std::unique_ptr<Stage> drop_blank_ = drop_empty_stage();
};

}  // namespace

std::vector<StageSpec> UserStages::specs() {
  std::vector<StageSpec> specs;
  for (const nb::handle stage : stages_) {
    const char* const name = interned("custom:" + nb::cast<std::string>(stage.attr("name")));
    specs.push_back({name, [=, this] { return std::make_unique<UserStage>(*this, stage, name); }});
  }
  return specs;
}

std::string UserStages::record() const {
  std::string record;
  for (const nb::handle stage : stages_) {
    if (!record.empty()) record += ", ";
    record.append(nb::cast<std::string>(stage.attr("name")))
        .append(" ")
        .append(nb::cast<std::string>(stage.attr("fingerprint")));
  }
  return record;
}

void UserStages::stop() noexcept {
  const WithGil locked;
  stopped_ = true;
  for (const unsigned long thread : calling_threads_) {
    PyThreadState_SetAsyncExc(thread, PyExc_KeyboardInterrupt);
  }
}

nb::list UserStages::call(nb::handle stage, const nb::list& texts) {
  if (stopped_) throw Error("the run was stopped");
  const unsigned long thread = PyThread_get_thread_ident();
  calling_threads_.insert(thread);
  const nb::object results = nb::steal(PyObject_CallOneArg(stage.ptr(), texts.ptr()));
  calling_threads_.erase(thread);
  if (!results.is_valid()) throw nb::python_error();
  return nb::cast<nb::list>(results);
}

}  // namespace tokenmill
