#pragma once

#include <concepts>
#include <type_traits>

#include "drrec/core/detail/math.hpp"

/// Functions for the functors of `map` and `for_each`. They take scalars on either back end, and the SIMD
/// registers of `Mapping::simd`.
namespace drrec::ops::math {

/// A floating-point scalar, or a SIMD register of them. The functions below work on each lane separately.
template <class V>
concept Numbers = std::copyable<V> && !std::integral<V> && std::constructible_from<V, float>;

// Each `using` offers the scalar function, and a register's own is found through its type.
// clang-format off
/// The absolute value.
template <Numbers V> DRREC_HOST_DEVICE V abs(V x) { using detail::abs; return abs(x); }
/// The square root. A negative x gives NaN.
template <Numbers V> DRREC_HOST_DEVICE V sqrt(V x) { using detail::sqrt; return sqrt(x); }
/// e^x. The last bits may differ between a register and a scalar.
template <Numbers V> DRREC_HOST_DEVICE V exp(V x) { using detail::exp; return exp(x); }
/// The natural logarithm.
template <Numbers V> DRREC_HOST_DEVICE V log(V x) { using detail::log; return log(x); }
/// The hyperbolic tangent.
template <Numbers V> DRREC_HOST_DEVICE V tanh(V x) { using detail::tanh; return tanh(x); }
/// The smaller of the two. `b` converts to the type of `a`, so it may be a scalar constant.
template <Numbers V> DRREC_HOST_DEVICE V min(V a, std::type_identity_t<V> b) { using detail::min; return min(a, b); }
/// The larger of the two. `b` converts to the type of `a`, so it may be a scalar constant.
template <Numbers V> DRREC_HOST_DEVICE V max(V a, std::type_identity_t<V> b) { using detail::max; return max(a, b); }
// clang-format on

/// `a` where x > 0, and `b` elsewhere.
template <Numbers V>
DRREC_HOST_DEVICE V if_positive(V x, std::type_identity_t<V> a, std::type_identity_t<V> b) {
  using detail::if_positive;
  return if_positive(x, a, b);
}

/// 1 / (1 + exp(-x)). An x below -80 counts as -80, so that nothing overflows.
template <Numbers V>
DRREC_HOST_DEVICE V sigmoid(V x) {
  return V(1) / (V(1) + math::exp(math::min(-x, V(80))));
}

/// log(1 + exp(x)), which does not overflow.
template <Numbers V>
DRREC_HOST_DEVICE V softplus(V x) {
  return math::max(x, V(0)) + math::log(V(1) + math::exp(-math::abs(x)));
}

}  // namespace drrec::ops::math
