#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "tokenmill/error.h"

namespace tokenmill {

// Each target defines this. Bad input may throw Error, and nothing else.
void fuzz(std::string_view input);

inline void require(bool holds, const char* claim) {
  if (holds) return;
  std::fprintf(stderr, "does not hold: %s\n", claim);
  std::abort();
}

}  // namespace tokenmill

// NOLINTNEXTLINE(misc-definitions-in-headers): a target is one source file.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    tokenmill::fuzz({reinterpret_cast<const char*>(data), size});
  } catch (const tokenmill::Error& error) {
    tokenmill::require(*error.what() != '\0', "an error has a message");
  }
  return 0;
}
