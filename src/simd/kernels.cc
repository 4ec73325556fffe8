#include "simd/kernels.h"

#include <cstdlib>
#include <string>

#include "simd/kernel_sets.h"
#include "tokenmill/error.h"

namespace tokenmill::simd {

const std::vector<const Kernels*>& available() {
  static const auto sets = [] {
    std::vector<const Kernels*> found{&scalar_kernels()};
    if (const Kernels* vector = vector_kernels()) found.push_back(vector);
    return found;
  }();
  return sets;
}

const Kernels& named(std::string_view name) {
  std::string names;
  for (const Kernels* kernels : available()) {
    if (kernels->name == name) return *kernels;
    names += (names.empty() ? "" : ", ") + std::string(kernels->name);
  }
  throw UsageError("TOKENMILL_SIMD=" + std::string(name) +
                   " is not available on this CPU; unset it, or use one of: " + names);
}

const Kernels& active() {
  static const Kernels* const chosen = [] {
    const char* wanted = std::getenv("TOKENMILL_SIMD");
    return wanted == nullptr || *wanted == '\0' ? available().back() : &named(wanted);
  }();
  return *chosen;
}

}  // namespace tokenmill::simd
