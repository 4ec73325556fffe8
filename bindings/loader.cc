#include "bindings.h"

namespace tokenmill {

void bind_loader(nanobind::module_& /*module*/) {}

}  // namespace tokenmill
