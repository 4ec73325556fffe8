#include "simd/kernels.h"

#include <cstdlib>
#include <string>

#include "simd/kernel_sets.h"
#include "tokenmill/error.h"

namespace tokenmill::simd {
namespace {

const Kernels& choose() {
  const char* wanted = std::getenv("TOKENMILL_SIMD");
  if (wanted == nullptr || *wanted == '\0') return *available().back();
  std::string names;
  for (const Kernels* kernels : available()) {
    if (kernels->name == wanted) return *kernels;
    names += (names.empty() ? "" : ", ") + std::string(kernels->name);
  }
  throw UsageError("TOKENMILL_SIMD=" + std::string(wanted) +
                   " is not available on this CPU; unset it, or use one of: " + names);
}

}  // namespace

const std::vector<const Kernels*>& available() {
  static const auto sets = [] {
    std::vector<const Kernels*> found{&scalar_kernels()};
    if (const Kernels* avx2 = avx2_kernels()) found.push_back(avx2);
    return found;
  }();
  return sets;
}

const Kernels& active() {
  static const Kernels& kernels = choose();
  return kernels;
}

}  // namespace tokenmill::simd
