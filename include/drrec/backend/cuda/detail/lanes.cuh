#pragma once

#include <concepts>

#include "drrec/backend/cuda/detail/gather.cuh"

namespace drrec::detail::cuda {

/// One lane's position in an array.
template <std::floating_point T>
struct At {
  Index position;
  __device__ T operator()(const T* array) const { return array[position]; }
  __device__ void store(T* array, T value) const { array[position] = value; }
  [[nodiscard]] __device__ T zero() const { return 0; }
};

/// What a row functor computes with on CUDA: a warp. The `Backend` concept describes the members. The
/// functor's own code runs in all 32 lanes, so each member first waits for their earlier reads, and last
/// publishes its stores to them.
template <std::floating_point T>
struct Lanes {
  template <std::copy_constructible Body>
  __device__ __forceinline__ void each_index(Index count, const Body& body) const {
    __syncwarp();
    DRREC_DEVICE_NO_UNROLL
    for (Index k = lane_in_warp(); k < count; k += warp_size) body(k);
    __syncwarp();  // Publishes the body's stores.
  }

  template <std::copy_constructible Body>
  __device__ __forceinline__ void each(Index count, const Body& body) const {
    each_index(count, [&](Index k) { body(At<T>{k}); });
  }

  template <std::copy_constructible Body>
  [[nodiscard]] __device__ __forceinline__ T sum(Index count, const Body& body) const {
    T total = 0;
    each_index(count, [&](Index k) { total += body(At<T>{k}); });
    return warp_sum(total);
  }

  template <std::copy_constructible Body>
  [[nodiscard]] __device__ __forceinline__ T largest(Index count, const Body& body) const {
    T peak = -infinity<T>;
    each_index(count, [&](Index k) { peak = max<T>(peak, body(At<T>{k})); });
    return warp_max(peak);
  }

  [[nodiscard]] __device__ __forceinline__ T dot(Index count, const T* a, const T* b) const {
    return sum(count, [=](At<T> at) { return at(a) * at(b); });
  }

  template <std::copy_constructible Rank>
  __device__ __forceinline__ void absent(Picks present, Index count, const Rank& rank_of, Index* out) const {
    each_index(count, [&](Index k) { out[k] = present.absent(rank_of(k)); });
  }

  template <std::copy_constructible Body>
  __device__ __forceinline__ void each_present(Picks present, Index count, const Index* values,
                                               const Body& body) const {
    each_index(count, [&](Index k) {
      if (present.contains(values[k])) body(k);
    });
  }

  template <Element U>
  __device__ __forceinline__ void set(U* target, U value) const {
    __syncwarp();
    if (lane_in_warp() == 0) *target = value;
    __syncwarp();
  }

  /// Other warps hide the latency.
  template <Element U>
  __device__ void prefetch(const U* /*values*/, Index /*count*/) const {}

  __device__ __forceinline__ void dots(const T* query, Rows<const T> table, Picks picks, T* out) const {
    __syncwarp();
    if (has_wide_rows(table) && starts_wide(query)) {
      cuda::dots<wide<T>>(query, table, picks, out);
    } else {
      cuda::dots<1>(query, table, picks, out);
    }
    __syncwarp();
  }

  __device__ __forceinline__ void combine(const T* weights, Rows<const T> table, Picks picks, T* out,
                                          Write write) const {
    const ListedTerms<T> terms{picks.ids, weights};
    const auto finish = [=](Index column, T total) {
      out[column] = write == Write::add ? out[column] + total : total;
    };
    __syncwarp();
    if (has_wide_rows(table)) {
      weighted_sum<wide<T>>(table, picks.count, terms, finish);
    } else {
      weighted_sum<1>(table, picks.count, terms, finish);
    }
    __syncwarp();
  }
};

}  // namespace drrec::detail::cuda
