#include "python_crew.h"

#include "gil.h"

namespace nb = nanobind;

namespace tokenmill {
namespace {

std::exception_ptr as_thrown(nb::handle exception) {
  PyErr_SetObject(exception.type().ptr(), exception.ptr());
  return std::make_exception_ptr(nb::python_error());
}

}  // namespace

Crew::Size PythonCrew::start(const std::string& briefing, std::uint64_t tasks) {
  const WithGil locked;
  const nb::object size = crew_.attr("start")(nb::bytes(briefing.data(), briefing.size()), tasks);
  return {.workers = nb::cast<unsigned>(size[0]), .threads = nb::cast<unsigned>(size[1])};
}

void PythonCrew::send(std::uint64_t worker, const std::string& order) {
  const WithGil locked;
  crew_.attr("send")(worker, nb::bytes(order.data(), order.size()));
}

std::vector<Crew::News> PythonCrew::wait() {
  const WithGil locked;
  std::vector<News> all;
  for (const nb::handle item : crew_.attr("wait")()) {
    News& news = all.emplace_back();
    news.worker = nb::cast<std::uint64_t>(item[0]);
    news.kind = static_cast<News::Kind>(nb::cast<int>(item[1]));
    if (const nb::object content = item[2]; news.kind == News::Kind::kFailed) {
      news.error = as_thrown(content);
    } else {
      const auto bytes = nb::cast<nb::bytes>(content);
      news.text.assign(bytes.c_str(), bytes.size());
    }
  }
  return all;
}

}  // namespace tokenmill
