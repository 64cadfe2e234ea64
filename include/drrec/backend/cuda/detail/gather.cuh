#pragma once

#include "drrec/backend/concept.hpp"
#include "drrec/backend/cuda/detail/warp.cuh"

/// A warp reading rows of a table in an irregular order. Latency is the cost, so the warp splits into groups
/// of lanes that each take a row, and each lane asks for several rows before it uses one.
namespace drrec::detail::cuda {

/// Eight lanes of 16 bytes are a cache line.
inline constexpr Index group_lanes = 8;

template <std::floating_point T>
struct Term {
  Index row;
  T weight;
};

/// The terms of a sum whose rows and weights are in two arrays.
template <std::floating_point T>
struct ListedTerms {
  const Index* rows;
  const T* weights;
  __device__ Term<T> operator()(Index k) const { return {max(rows[k], 0), weights[k]}; }
};

/// Calls finish(column, sum), in one lane for each column, with the sum of `count` weighted rows of `table`,
/// which is read N values at a time.
template <Index N, std::floating_point T, std::copy_constructible Terms, std::copy_constructible Finish>
__device__ __forceinline__ void weighted_sum(Rows<const T> table, Index count, Terms term, Finish finish) {
  constexpr Index in_flight = 4;
  const Index width = table.cols();
  const Index shift = width <= 8 * N ? 3 : width <= 16 * N ? 4 : 5;  // The narrowest group that spans a row.
  const Index lanes = 1 << shift, groups = warp_size >> shift, group = lane_in_warp() >> shift;
  DRREC_DEVICE_NO_UNROLL
  for (Index first_column = 0; first_column < width; first_column += lanes * N) {
    const Index column = first_column + (lane_in_warp() & (lanes - 1)) * N;
    const T* base = table.data() + column;
    Chunk<T, N> sum{};
    DRREC_DEVICE_NO_UNROLL
    for (Index k = column < width ? group : count; k < count; k += in_flight * groups) {
      Term<T> terms[in_flight];
      Chunk<T, N> rows[in_flight];
      DRREC_DEVICE_UNROLL
      for (Index u = 0; u < in_flight; ++u)
        terms[u] = k + u * groups < count ? term(k + u * groups) : Term<T>{};
      DRREC_DEVICE_UNROLL
      for (Index u = 0; u < in_flight; ++u) {
        rows[u] = {};
        if (k + u * groups < count) rows[u] = Chunk<T, N>::load(base + terms[u].row * table.stride());
      }
      DRREC_DEVICE_UNROLL
      for (Index u = 0; u < in_flight; ++u) {
        DRREC_DEVICE_UNROLL
        for (Index i = 0; i < N; ++i) sum.values[i] = madd(terms[u].weight, rows[u].values[i], sum.values[i]);
      }
    }
    DRREC_DEVICE_UNROLL
    for (Index step = warp_size / 2; step >= group_lanes; step /= 2) {
      if (step < lanes) break;
      DRREC_DEVICE_UNROLL
      for (Index i = 0; i < N; ++i) sum.values[i] += __shfl_xor_sync(all_lanes, sum.values[i], step);
    }
    DRREC_DEVICE_NO_UNROLL
    for (Index i = group; i < N && column < width; i += groups) finish(column + i, sum.pick(i));
  }
}

/// Adds up each of `Count` values over a group, halving the values that a lane holds at each exchange. Lane l
/// of the group returns the total of value l % Count.
template <Index Count, std::floating_point T>
__device__ __forceinline__ T transposed_sums(T (&values)[Count]) {
  DRREC_DEVICE_UNROLL
  for (Index half = Count / 2; half > 0; half /= 2) {
    const bool upper = (lane_in_warp() & half) != 0;
    DRREC_DEVICE_UNROLL
    for (Index i = 0; i < half; ++i) {
      const T low = values[i], high = values[i + half];
      values[i] = (upper ? high : low) + __shfl_xor_sync(all_lanes, upper ? low : high, half);
    }
  }
  DRREC_DEVICE_UNROLL
  for (Index step = Count; step < group_lanes; step *= 2)
    values[0] += __shfl_xor_sync(all_lanes, values[0], step);
  return values[0];
}

/// out[k] = query . table[picks[k]], read N values at a time.
template <Index N, std::floating_point T>
__device__ __forceinline__ void dots(const T* query, Rows<const T> table, Picks picks, T* out) {
  constexpr Index in_flight = 4, groups = warp_size / group_lanes;
  const Index member = lane_in_warp() % group_lanes, group = lane_in_warp() / group_lanes;
  DRREC_DEVICE_NO_UNROLL
  for (Index first = 0; first < picks.count; first += in_flight * groups) {
    Index ids[in_flight];
    T sums[in_flight] = {};
    DRREC_DEVICE_UNROLL
    for (Index u = 0; u < in_flight; ++u) {
      // Positions past the end reread the last pick, which is in the cache, and their results are discarded.
      ids[u] = max(picks.ids[min(first + u * groups + group, picks.count - 1)], 0);
    }
    DRREC_DEVICE_NO_UNROLL
    for (Index column = member * N; column < table.cols(); column += group_lanes * N) {
      Chunk<T, N> rows[in_flight];
      DRREC_DEVICE_UNROLL
      for (Index u = 0; u < in_flight; ++u) rows[u] = Chunk<T, N>::load(table.row(ids[u]) + column);
      const auto held = Chunk<T, N>::load(query + column);
      DRREC_DEVICE_UNROLL
      for (Index u = 0; u < in_flight; ++u) {
        DRREC_DEVICE_UNROLL
        for (Index i = 0; i < N; ++i) sums[u] = madd(held.values[i], rows[u].values[i], sums[u]);
      }
    }
    const T total = transposed_sums(sums);
    const Index k = first + member * groups + group;
    if (member < in_flight && k < picks.count) out[k] = total;
  }
}

}  // namespace drrec::detail::cuda
