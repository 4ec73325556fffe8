#pragma once

#include <nanobind/nanobind.h>

#include "chat/renderer.h"

namespace tokenmill {

// Borrows the renderer of a tokenmill._inputs.Readers, which must outlive it.
class PythonRenderer final : public Renderer {
 public:
  explicit PythonRenderer(nanobind::handle readers) : readers_(readers) {}

  LoadedTemplate load(const TemplateChoice& choice) override;
  std::string render(std::string_view requests) override;

 private:
  nanobind::handle readers_;
};

}  // namespace tokenmill
