#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <vector>

#include "drrec/backend/buffer.hpp"
#include "drrec/backend/cpu/cpu.hpp"

namespace drrec::detail {

/// Overwrites `factor` with L^-1, where L L' is the Cholesky factorisation of `block`. Only the lower
/// triangle of `block` is read. Returns false if it is not positive definite.
inline bool inverse_cholesky_factor(Rows<const float> block, Rows<float> factor) {
  const Size n = block.rows();
  std::vector<double> l(n * n), inverse(n * n);
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j <= i; ++j) {
      const double rest = block.row(i)[j] - cpu::dot(j, &l[i * n], &l[j * n]);
      if (i == j && !(rest > 0)) return false;
      l[i * n + j] = i == j ? std::sqrt(rest) : rest / l[j * n + j];
    }
    double* row = &inverse[i * n];
    row[i] = 1;
    for (Index k = 0; k < i; ++k) {
      for (Index j = 0; j <= k; ++j) row[j] -= l[i * n + k] * inverse[k * n + j];
    }
    for (Index j = 0; j < n; ++j) factor.row(i)[j] = static_cast<float>(row[j] /= l[i * n + i]);
  }
  return true;
}

/// Copies the lower triangle into the upper, a tile at a time.
inline void mirror(Cpu& cpu, Rows<float> a) {
  constexpr Index tile = 16;
  cpu.for_each_row(Work<float>{static_cast<Index>(ceil_div(a.rows(), tile)), Size{a.rows()} * tile},
                   [a](auto /*lanes*/, Index strip) {
                     const Index first = strip * tile;
                     for (Index j = first + 1; j < a.rows(); ++j) {
                       for (Index i = first; i < std::min(first + tile, j); ++i) a.row(i)[j] = a.row(j)[i];
                     }
                   });
}

/// Replaces a symmetric positive definite matrix, of which only the lower triangle is read, with minus its
/// inverse. Returns false if the matrix is not positive definite in `float`.
///
/// This is the blocked sweep operator. Each block of pivots K gets a Cholesky factor L, and with
/// U = A[:, K] L^-T the sweep is  A -= U U',  A[:, K] = U L^-1,  A[K, K] = -L^-T L^-1.  It takes n^3
/// operations, as a Cholesky factorisation and inversion do, and nearly all are in one threaded product.
inline bool negated_inverse(Cpu& cpu, Rows<float> a, const std::function<void(double)>& progress) {
  constexpr Index block = 192, strip = 384;
  const Index n = a.rows();
  Matrix<float, Cpu> factor, panel, u;
  Buffer<float, Cpu> packed;
  for (Index first = 0; first < n; first += block) {
    const Index size = std::min(block, n - first), end = first + size;
    const Rows<float> pivots(a.row(first) + first, size, size, a.stride());
    factor.resize(size, size);
    if (!inverse_cholesky_factor(pivots, factor)) return false;
    for (auto* matrix : {&panel, &u}) matrix->resize(n, size);
    const auto for_column = [&, rows = panel.view()](const auto& move) {
      cpu.for_each_row(Work<float>{n, 4 * Size{size}}, [&](auto /*lanes*/, Index i) {
        for (Index k = 0; k < size && (i < first || i >= end); ++k)
          move(i < first ? a.row(first + k)[i] : a.row(i)[first + k], rows.row(i)[k]);
      });
    };
    std::fill_n(panel.view().row(first), Size{size} * size, 0.F);
    for_column([](const float& in_matrix, float& in_panel) { in_panel = in_matrix; });
    cpu.gemm(Gemm<float>{panel, factor, u, false, true});
    cpu.gemm(Gemm<float>{u, factor, panel});

    packed.resize(cpu.packed_size<float>(u));
    cpu.pack<float>(u, packed.data());
    for (float& value : u.values()) value = -value;
    for (Index row = 0; row < n; row += strip) {
      const Index rows = std::min(strip, n - row);
      cpu.gemm(Gemm<float>{u.view().middle_rows(row, rows), u.view().middle_rows(0, row + rows),
                           Rows<float>(a.row(row), rows, row + rows, a.stride()), false, true, Write::add,
                           packed.data()});
    }

    for_column([](float& in_matrix, const float& in_panel) { in_matrix = in_panel; });
    cpu.gemm(Gemm<float>{factor, factor, pivots, true, false});
    for (Index i = 0; i < size; ++i) {
      for (Index j = 0; j < size; ++j) pivots.row(i)[j] = -pivots.row(i)[j];
    }
    progress(1.0 * end / n);
  }
  mirror(cpu, a);
  return true;
}

}  // namespace drrec::detail
