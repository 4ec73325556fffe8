#pragma once

#include <nanobind/nanobind.h>

#include <memory>

#include "tokenizer/model.h"

namespace tokenmill {

// A tokenizer that runs in Python, for kinds that are not native. `backend` is a
// tokenmill._fallback.Fallback. Any thread may use the result: it takes the GIL when it needs to.
std::shared_ptr<const TokenizerModel> python_model(TokenizerFiles files, nanobind::object backend);

}  // namespace tokenmill
