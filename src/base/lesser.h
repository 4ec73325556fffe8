#pragma once

#include <type_traits>

#include "base/anywhere.h"

namespace tokenmill {

// std::min for kernels, which can't call the standard library.
template <typename A, typename B>
TOKENMILL_ANYWHERE constexpr std::common_type_t<A, B> lesser(A a, B b) {
  return a < b ? a : b;
}

}  // namespace tokenmill
