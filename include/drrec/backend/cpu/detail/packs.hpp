#pragma once

#include <concepts>
#include <type_traits>

#include "drrec/backend/cpu/detail/simd.hpp"

/// Loops over an array, one SIMD register at a time.
namespace drrec::detail::cpu {

/// A whole pack of positions in an array, from `first`.
template <std::floating_point T>
struct Whole {
  Index first;
  Pack<T> operator()(const T* array) const { return Pack<T>::load(array + first); }
  void store(T* array, Pack<T> value) const { value.store(array + first); }
  [[nodiscard]] Pack<T> zero() const { return T(0); }
  [[nodiscard]] Pack<T> valid_or(Pack<T> value, T /*rest*/) const { return value; }
};

/// The last `count` positions of an array, fewer than a pack.
template <std::floating_point T>
struct Tail {
  Index first;
  Index count;
  Pack<T> operator()(const T* array) const { return Pack<T>::load_first(array + first, count); }
  void store(T* array, Pack<T> value) const { value.store_first(array + first, count); }
  [[nodiscard]] Pack<T> zero() const { return T(0); }
  [[nodiscard]] Pack<T> valid_or(Pack<T> value, T rest) const { return value.first_or(count, rest); }
};

template <class F, class T>
concept PackBody = std::invocable<F, Whole<T>>;

template <std::floating_point T, PackBody<T> Body>
EIGEN_ALWAYS_INLINE void each_pack(Index count, const Body& body) {
  Index first = 0;
  for (; first <= count - Pack<T>::size; first += Pack<T>::size) body(Whole<T>{first});
  if (first < count) body(Tail<T>{first, count - first});
}

/// Calls body(width). For rows of 2, 4 or 8 registers, or of 128 values, it is a constant, so that loops over
/// a row unroll.
template <std::floating_point T, std::invocable<Index> Body>
EIGEN_ALWAYS_INLINE void with_width(Index width, const Body& body) {
  constexpr Index size = Pack<T>::size;
  if (width == 2 * size) return body(std::integral_constant<Index, 2 * size>{});
  if (width == 4 * size) return body(std::integral_constant<Index, 4 * size>{});
  if (width == 8 * size) return body(std::integral_constant<Index, 8 * size>{});
  if constexpr (size == 8) {
    if (width == 16 * size) return body(std::integral_constant<Index, 16 * size>{});
  }
  body(width);
}

template <std::floating_point T>
EIGEN_ALWAYS_INLINE T dot(Index count, const T* a, const T* b) {
  Pack<T> sum = T(0);
  each_pack<T>(count, [&](auto at) { sum = madd(at(a), at(b), sum); });
  return sum.sum();
}

}  // namespace drrec::detail::cpu
