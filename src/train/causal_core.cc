#include "train/causal_core.h"

#include <algorithm>
#include <vector>

namespace tokenmill::train {

template <typename Real>
void scan_core(const CoreLayout& layout, const Real* a, const Real* eta, Real* g) {
  const std::size_t channels = layout.channels;
  const std::vector<Real> zeros(2 * channels);
  for (std::size_t row = 0; row < layout.rows; ++row) {
    const std::size_t first = row * layout.length;
    for (std::size_t t = first; t < first + layout.length; ++t) {
      Real* here = g + (t * 2 * channels);
      const Real* before = t == first || layout.starts[t] ? zeros.data() : here - (2 * channels);
      if (!layout.active[t]) {
        std::copy_n(before, 2 * channels, here);
        continue;
      }
      for (std::size_t c = 0; c < channels; ++c) {
        // The denominator is x - iy.
        const Real x = a[(t * channels) + c] - before[c];
        const Real y = eta[c] + before[channels + c];
        const Real scale = 1 / ((x * x) + (y * y));
        here[c] = x * scale;
        here[channels + c] = y * scale;
      }
    }
  }
}

// With w = dL/dRe(g) - i dL/dIm(g), the sweep is m[t] = g[t]^2 (w[t] + m[t + 1]). Then
// dL/da[t] = -Re m[t], and dL/deta is the sum of -Im m[t].
template <typename Real>
void sweep_core(const CoreLayout& layout, const Real* g, const Real* g_gradient, Real* a_gradient,
                Real* eta_gradient) {
  const std::size_t channels = layout.channels;
  std::vector<Real> m(2 * channels);
  std::vector<double> eta_sums(channels);
  for (std::size_t row = 0; row < layout.rows; ++row) {
    const std::size_t first = row * layout.length;
    std::ranges::fill(m, 0);
    for (std::size_t t = first + layout.length; t-- > first;) {
      const Real* here = g + (t * 2 * channels);
      const Real* w = g_gradient + (t * 2 * channels);
      Real* a_here = a_gradient + (t * channels);
      for (std::size_t c = 0; c < channels; ++c) {
        m[c] += w[c];
        m[channels + c] -= w[channels + c];
      }
      if (layout.active[t]) {
        for (std::size_t c = 0; c < channels; ++c) {
          const Real square_re = (here[c] * here[c]) - (here[channels + c] * here[channels + c]);
          const Real square_im = 2 * here[c] * here[channels + c];
          const Real re = (square_re * m[c]) - (square_im * m[channels + c]);
          const Real im = (square_re * m[channels + c]) + (square_im * m[c]);
          m[c] = re;
          m[channels + c] = im;
          a_here[c] = -re;
          eta_sums[c] -= im;
        }
      } else {
        std::fill_n(a_here, channels, 0);
      }
      if (layout.starts[t]) std::ranges::fill(m, 0);
    }
  }
  std::ranges::copy(eta_sums, eta_gradient);
}

template void scan_core(const CoreLayout&, const float*, const float*, float*);
template void scan_core(const CoreLayout&, const double*, const double*, double*);
template void sweep_core(const CoreLayout&, const float*, const float*, float*, float*);
template void sweep_core(const CoreLayout&, const double*, const double*, double*, double*);

}  // namespace tokenmill::train
