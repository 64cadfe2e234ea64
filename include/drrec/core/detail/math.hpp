#pragma once

#include <cmath>
#include <concepts>
#include <limits>

#include "drrec/core/types.hpp"

/// Scalar functions that host and device code can both call. The CPU's SIMD type has functions of the same
/// names, so one expression in a kernel serves a pack of values and a single one.
namespace drrec::detail {

template <std::floating_point T>
inline constexpr T infinity = std::numeric_limits<T>::infinity();

template <std::floating_point T>
inline constexpr T smallest = std::numeric_limits<T>::min();

template <class T>
concept Number = std::integral<T> || std::floating_point<T>;

// clang-format off
template <Number T> DRREC_HOST_DEVICE constexpr T min(T a, T b) { return b < a ? b : a; }
template <Number T> DRREC_HOST_DEVICE constexpr T max(T a, T b) { return a < b ? b : a; }
template <std::floating_point T> DRREC_HOST_DEVICE T abs(T x) { return std::fabs(x); }
template <std::floating_point T> DRREC_HOST_DEVICE T sqrt(T x) { return std::sqrt(x); }
template <std::floating_point T> DRREC_HOST_DEVICE T exp(T x) { return std::exp(x); }
template <std::floating_point T> DRREC_HOST_DEVICE T log(T x) { return std::log(x); }
template <std::floating_point T> DRREC_HOST_DEVICE T tanh(T x) { return std::tanh(x); }
template <std::floating_point T> DRREC_HOST_DEVICE T madd(T a, T b, T c) { return a * b + c; }
template <std::floating_point T> DRREC_HOST_DEVICE T if_positive(T x, T a, T b) { return x > 0 ? a : b; }
// clang-format on

DRREC_HOST_DEVICE constexpr Size ceil_div(Size a, Size b) {
  return (a + b - 1) / b;
}

/// 1 / |x| from |x|^2. The floor on the length keeps a zero row finite.
template <std::floating_point T>
DRREC_HOST_DEVICE T inverse_length(T squared_length) {
  return 1 / max(sqrt(squared_length), T(1e-12));
}

/// How many of the first `count` values of a rising sequence are at most `bound`. The number of rounds
/// depends on `count` alone and nothing else branches, so a CPU overlaps several searches.
#ifdef __CUDACC__
#pragma nv_exec_check_disable  // The CPU back end passes lambdas that are host code.
#endif
template <std::invocable<Index> Sequence>
DRREC_HOST_DEVICE Index count_at_most(Index count, Index bound, Sequence value_at) {
  if (count == 0) return 0;
  Index first = 0;
  for (Index left = count; left > 1; left -= left / 2) {
    const Index middle = first + left / 2;
    first = value_at(middle) <= bound ? middle : first;
  }
  return first + (value_at(first) <= bound ? 1 : 0);
}

}  // namespace drrec::detail
