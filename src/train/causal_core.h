#pragma once

#include <cstddef>

// ResNet-BK's token mixer, made causal. For each row and channel,
//   g[t] = 1 / (a[t] - i eta - g[t - 1])
// is the last diagonal entry of (H - i eta)^-1, where H is tridiagonal with a[0..t] on its diagonal
// and ones beside it. Since eta > 0, |g| <= 1 / eta at any length.

namespace tokenmill::train {

// The arrays are dense and in row-major order.
struct CoreLayout {
  std::size_t rows;
  std::size_t length;
  std::size_t channels;
  const bool* starts;  // (rows, length): g[t - 1] counts as 0 here, as it does at t = 0.
  const bool* active;  // (rows, length): elsewhere g[t] is g[t - 1].
};

// `a` is (rows, length, channels), and `eta` (channels). `g` is (rows, length, 2, channels), with
// the real parts before the imaginary ones.
template <typename Real>
void scan_core(const CoreLayout& layout, const Real* a, const Real* eta, Real* g);

// The exact gradient, in one sweep from the end. Each array has the shape of what it belongs to.
template <typename Real>
void sweep_core(const CoreLayout& layout, const Real* g, const Real* g_gradient, Real* a_gradient,
                Real* eta_gradient);

}  // namespace tokenmill::train
