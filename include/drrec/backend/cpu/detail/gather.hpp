#pragma once

#include <array>
#include <concepts>
#include <type_traits>

#include "drrec/backend/concept.hpp"
#include "drrec/backend/cpu/detail/simd.hpp"

/// Reading rows of a table in an irregular order, which is most of a graph model's time.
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

/// Calls body(width). For rows of 2, 4 or 8 registers it is a constant, so that loops over a row unroll.
template <std::floating_point T, std::invocable<Index> Body>
EIGEN_ALWAYS_INLINE void with_width(Index width, const Body& body) {
  constexpr Index size = Pack<T>::size;
  if (width == 2 * size) return body(std::integral_constant<Index, 2 * size>{});
  if (width == 4 * size) return body(std::integral_constant<Index, 4 * size>{});
  if (width == 8 * size) return body(std::integral_constant<Index, 8 * size>{});
  body(width);
}

/// How many rows ahead a gather prefetches: enough to cover the latency of the last-level cache.
inline constexpr Index prefetch_distance = 16;

/// The k-th picked row. `no_index` is mapped to 0 with an addition rather than a max, because g++ would
/// compute the max in the vector unit, which would delay the address behind the arithmetic.
template <std::floating_point T>
EIGEN_ALWAYS_INLINE const T* picked(Rows<const T> table, Picks picks, Size k) {
  return table.row(picks.ids[k] + (picks.ids[k] < 0 ? 1 : 0));
}

template <std::floating_point T>
EIGEN_ALWAYS_INLINE const T* picked_after(Rows<const T> table, Picks picks, Size k) {
  return picked(table, picks, detail::min(k + prefetch_distance, picks.readable - 1));
}

/// Calls visit(k, row) for each picked row, from `column` on, prefetching `ahead` of its values.
template <std::floating_point T, std::invocable<Index, const T*> Visit>
EIGEN_ALWAYS_INLINE void walk(Rows<const T> table, Picks picks, Index column, Index ahead,
                              const Visit& visit) {
  for (Index k = 0; k < picks.count; ++k) {
    prefetch(picked_after(table, picks, k) + column, ahead);
    visit(k, picked(table, picks, k) + column);
  }
}

/// Calls finish(at, sum) for `Packs` packs of columns. The sums stay in registers for the whole loop.
template <Index Packs, std::floating_point T, std::invocable<Whole<T>, Pack<T>> Finish>
EIGEN_ALWAYS_INLINE void combine_block(const T* weights, Rows<const T> table, Picks picks, Index column,
                                       const Finish& finish) {
  constexpr Index size = Pack<T>::size;
  std::array<Pack<T>, Packs> sums;
  sums.fill(T(0));
  walk(table, picks, column, Packs * size, [&](Index k, const T* row) {
    const Pack<T> weight = weights[k];
    DRREC_UNROLL
    for (Index p = 0; p < Packs; ++p) sums[p] = madd(weight, Pack<T>::load(row + p * size), sums[p]);
  });
  DRREC_UNROLL
  for (Index p = 0; p < Packs; ++p) finish(Whole<T>{column + p * size}, sums[p]);
}

/// Calls finish(at, sum) over the columns of the weighted sum of the picked rows. Any width is a few blocks
/// of 8, 4, 2 or 1 registers, and the usual ones are a single block.
template <std::floating_point T, std::invocable<Whole<T>, Pack<T>> Finish>
EIGEN_ALWAYS_INLINE void combine(const T* weights, Rows<const T> table, Picks picks, const Finish& finish) {
  constexpr Index size = Pack<T>::size;
  const Index width = table.cols();
  Index column = 0;
  const auto block = [&]<Index Packs>(std::integral_constant<Index, Packs>) {
    for (; width - column >= Packs * size; column += Packs * size) {
      combine_block<Packs>(weights, table, picks, column, finish);
    }
  };
  block(std::integral_constant<Index, 8>{});
  block(std::integral_constant<Index, 4>{});
  block(std::integral_constant<Index, 2>{});
  block(std::integral_constant<Index, 1>{});
  if (column < width) {
    Pack<T> sum = T(0);
    walk(table, picks, column, 1, [&](Index k, const T* row) {
      sum = madd(weights[k], Pack<T>::load_first(row, width - column), sum);
    });
    finish(Tail<T>{column, width - column}, sum);
  }
}

template <std::floating_point T>
EIGEN_ALWAYS_INLINE T dot(Index count, const T* a, const T* b) {
  Pack<T> sum = T(0);
  each_pack<T>(count, [&](auto at) { sum = madd(at(a), at(b), sum); });
  return sum.sum();
}

/// Four rows at a time, because adding up the lanes of four packs costs little more than for two.
template <std::floating_point T>
void dots(const T* query, Rows<const T> table, Picks picks, T* out) {
  with_width<T>(table.cols(), [=](auto width) {
    if (picks.count == 1)
      return walk(table, picks, 0, width, [&](Index, const T* row) { *out = dot(width, query, row); });
    for (Size k = 0; k < picks.count; k += 4) {
      std::array<const T*, 4> rows;
      std::array<Pack<T>, 4> sums;
      DRREC_UNROLL
      for (Index i = 0; i < 4; ++i) {
        prefetch(picked_after(table, picks, k + i), width);
        rows[i] = picked(table, picks, detail::min<Size>(k + i, picks.count - 1));
        sums[i] = T(0);
      }
      each_pack<T>(width, [&](auto at) {
        DRREC_UNROLL
        for (Index i = 0; i < 4; ++i) sums[i] = madd(at(query), at(rows[i]), sums[i]);
      });
      Pack<T>::store_sums(sums, out + k, static_cast<Index>(detail::min<Size>(picks.count - k, 4)));
    }
  });
}

}  // namespace drrec::detail::cpu
