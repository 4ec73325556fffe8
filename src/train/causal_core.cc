#include "train/causal_core.h"

#include <algorithm>
#include <array>

namespace tokenmill::train {
namespace {

// Calls `run<kWidth>(first channel)` over all channels. With a width that the compiler knows, the
// state stays in vector registers from one token to the next.
template <typename Run>
void in_blocks(std::size_t channels, Run run) {
  std::size_t first = 0;
  for (; first + 16 <= channels; first += 16) run.template operator()<16>(first);
  for (; first + 4 <= channels; first += 4) run.template operator()<4>(first);
  for (; first < channels; ++first) run.template operator()<1>(first);
}

// The pointers are to the block's first channel.
template <std::size_t kWidth, typename Real>
void scan_block(const CoreLayout layout, const Real* __restrict a, const Real* __restrict eta,
                Real* __restrict g) {
  for (std::size_t row = 0; row < layout.rows; ++row) {
    std::array<Real, kWidth> re{};
    std::array<Real, kWidth> im{};
    for (std::size_t t = row * layout.length; t < (row + 1) * layout.length; ++t) {
      if (layout.starts[t]) re = im = {};
      if (layout.active[t]) {
#pragma GCC unroll 4  // Unrolled whole, it would not be vectorized.
        for (std::size_t c = 0; c < kWidth; ++c) {
          // The denominator is x - iy.
          const Real x = a[(t * layout.channels) + c] - re[c];
          const Real y = eta[c] + im[c];
          const Real scale = 1 / ((x * x) + (y * y));
          re[c] = x * scale;
          im[c] = y * scale;
        }
      }
      Real* here = g + (t * 2 * layout.channels);
      std::copy_n(re.begin(), kWidth, here);
      std::copy_n(im.begin(), kWidth, here + layout.channels);
    }
  }
}

// With w = dL/dRe(g) - i dL/dIm(g), the sweep is m[t] = g[t]^2 (w[t] + m[t + 1]). Then
// dL/da[t] = -Re m[t], and dL/deta is the sum of -Im m[t].
template <std::size_t kWidth, typename Real>
void sweep_block(const CoreLayout layout, const Real* __restrict g,
                 const Real* __restrict g_gradient, Real* __restrict a_gradient,
                 Real* __restrict eta_gradient) {
  const std::size_t channels = layout.channels;
  std::array<double, kWidth> eta_sums{};
  for (std::size_t row = 0; row < layout.rows; ++row) {
    std::array<Real, kWidth> re{};
    std::array<Real, kWidth> im{};
    for (std::size_t t = (row + 1) * layout.length; t-- > row * layout.length;) {
      const Real* here = g + (t * 2 * channels);
      const Real* w = g_gradient + (t * 2 * channels);
      Real* a_here = a_gradient + (t * channels);
      if (layout.active[t]) {
#pragma GCC unroll 4
        for (std::size_t c = 0; c < kWidth; ++c) {
          const Real square_re = (here[c] * here[c]) - (here[channels + c] * here[channels + c]);
          const Real square_im = 2 * here[c] * here[channels + c];
          const Real sum_re = re[c] + w[c];
          const Real sum_im = im[c] - w[channels + c];
          re[c] = (square_re * sum_re) - (square_im * sum_im);
          im[c] = (square_re * sum_im) + (square_im * sum_re);
          a_here[c] = -re[c];
          eta_sums[c] -= im[c];
        }
      } else {
#pragma GCC unroll 4
        for (std::size_t c = 0; c < kWidth; ++c) {
          re[c] += w[c];
          im[c] -= w[channels + c];
          a_here[c] = 0;
        }
      }
      if (layout.starts[t]) re = im = {};
    }
  }
  std::ranges::copy(eta_sums, eta_gradient);
}

}  // namespace

template <typename Real>
void scan_core(const CoreLayout& layout, const Real* a, const Real* eta, Real* g) {
  in_blocks(layout.channels, [&]<std::size_t kWidth>(std::size_t c) {
    scan_block<kWidth>(layout, a + c, eta + c, g + c);
  });
}

template <typename Real>
void sweep_core(const CoreLayout& layout, const Real* g, const Real* g_gradient, Real* a_gradient,
                Real* eta_gradient) {
  in_blocks(layout.channels, [&]<std::size_t kWidth>(std::size_t c) {
    sweep_block<kWidth>(layout, g + c, g_gradient + c, a_gradient + c, eta_gradient + c);
  });
}

template void scan_core(const CoreLayout&, const float*, const float*, float*);
template void scan_core(const CoreLayout&, const double*, const double*, double*);
template void sweep_core(const CoreLayout&, const float*, const float*, float*, float*);
template void sweep_core(const CoreLayout&, const double*, const double*, double*, double*);

}  // namespace tokenmill::train
