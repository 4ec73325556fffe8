#include "simd/kernel_sets.h"

namespace tokenmill::simd {
namespace {

Unescaped unescape_json(const char* in, char* out) {
  while (*in != '"' && static_cast<std::uint8_t>(*in) >= 0x20) {
    if (*in != '\\') {
      *out++ = *in++;
    } else if (const char meant = json_escape(in[1])) {
      *out++ = meant;
      in += 2;
    } else {
      break;
    }
  }
  return {in, out};
}

}  // namespace

const Kernels& scalar_kernels() {
  static constexpr Kernels kKernels{"scalar", unescape_json, nullptr, nullptr};
  return kKernels;
}

}  // namespace tokenmill::simd
