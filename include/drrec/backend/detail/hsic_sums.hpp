#pragma once

#include "drrec/backend/concept.hpp"

namespace drrec::detail {

/// The arithmetic of the within-sample HSIC that both back ends share.
///
/// For interest j let D[a,b] = (m_a - m_b)^2 / sigma^2, K = exp(-w^2 D) - 1 and G = D exp(-w^2 D), so that
/// dK/dw = -2 w G. Centring removes the 1, and taking it off first avoids most of the cancellation. For
/// symmetric A and B with column sums r and totals s,
///
///   tr(A P B P) = <A, B> - 2 <r_A, r_B> / n + s_A s_B / n^2,
///
/// so one pass over the entries is enough. Each of the three terms is a sum over pairs of interests, which
/// this type forms from running totals: V is a scalar or a pack of them.
template <class V>
requires requires(V v) {
  v + v;
}
struct PairSums {
  V value;  ///< The sum over j < k of K_j K_k.
  V slope;  ///< The sum over j != k of G_j K_k.

  /// Pairs one interest's k and g with the totals of the interests before it, and adds it to those.
  DRREC_HOST_DEVICE void add(V k, V g, V& earlier_k, V& earlier_g) {
    value = madd(k, earlier_k, value);
    slope = madd(g, earlier_k, madd(k, earlier_g, slope));
    earlier_k = earlier_k + k;
    earlier_g = earlier_g + g;
  }
};

/// Stores a sample's results from the three terms.
template <std::floating_point T>
DRREC_HOST_DEVICE void finish_hsic(const WithinSampleHsic<T>& task, Index sample, PairSums<T> entries,
                                   PairSums<T> columns, PairSums<T> totals) {
  const auto n = static_cast<T>(task.vectors.cols());
  const T scale = n > 1 ? 1 / ((n - 1) * (n - 1)) : T(0);
  task.values[sample] = scale * (entries.value - 2 * columns.value / n + totals.value / (n * n));
  task.d_weights[sample] = -2 * task.weights[sample] * task.inverse_sigma_squared * scale *
                           (entries.slope - 2 * columns.slope / n + totals.slope / (n * n));
}

}  // namespace drrec::detail
