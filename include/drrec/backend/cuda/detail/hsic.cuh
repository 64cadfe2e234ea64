#pragma once

#include "drrec/backend/cuda/detail/for_each.cuh"
#include "drrec/backend/detail/hsic_sums.hpp"

/// The within-sample HSIC. Each block handles one sample, and each thread one column of its kernel matrices,
/// which are never stored.
namespace drrec::detail::cuda {

/// What one warp adds up over its columns.
template <Index Most, std::floating_point T>
struct HsicTotals {
  PairSums<T> entries;
  PairSums<T> columns;
  T k[Most];
  T g[Most];
};

template <std::floating_point T>
__device__ void add_to(PairSums<T>& total, PairSums<T> part) {
  total = {total.value + part.value, total.slope + part.slope};
}

/// Adds one column from each lane to the warp's `totals`. A lane past the last column adds zeros.
template <Index Most, std::floating_point T>
__device__ __forceinline__ void add_hsic_columns(Rows<const T> m, Index column, T rate,
                                                 HsicTotals<Most, T>& totals) {
  const Index interests = Most == 2 ? 2 : m.rows(), rows = column < m.cols() ? m.cols() : 0;
  T here[Most], column_k[Most] = {}, column_g[Most] = {};
  DRREC_DEVICE_UNROLL
  for (Index j = 0; j < Most; ++j) here[j] = j < interests && rows > 0 ? m.row(j)[column] : 0;
  PairSums<T> entries{0, 0}, columns{0, 0};
  for (Index a = 0; a < rows; ++a) {
    T earlier_k = 0, earlier_g = 0;
    DRREC_DEVICE_UNROLL
    for (Index j = 0; j < Most; ++j) {
      if (j >= interests) break;
      const T difference = here[j] - m.row(j)[a], distance = difference * difference;
      const T kernel = exp(rate * distance), k = kernel - 1, g = distance * kernel;
      column_k[j] += k;
      column_g[j] += g;
      entries.add(k, g, earlier_k, earlier_g);
    }
  }
  const bool leads = lane_in_warp() == 0;
  T earlier_k = 0, earlier_g = 0;
  DRREC_DEVICE_UNROLL
  for (Index j = 0; j < Most; ++j) {
    if (j >= interests) break;
    columns.add(column_k[j], column_g[j], earlier_k, earlier_g);
    const T k = warp_sum(column_k[j]), g = warp_sum(column_g[j]);
    if (leads) {
      totals.k[j] += k;
      totals.g[j] += g;
    }
  }
  entries = {warp_sum(entries.value), warp_sum(entries.slope)};
  columns = {warp_sum(columns.value), warp_sum(columns.slope)};
  if (leads) {
    add_to(totals.entries, entries);
    add_to(totals.columns, columns);
  }
}

/// `Most` bounds the interests, so that a column's sums stay in registers; if it is 2, there are exactly two.
/// `Staged` says that the sample's vectors fit in shared memory.
template <Index Most, bool Staged, std::floating_point T>
__global__ void __launch_bounds__(block_threads, 1) hsic_kernel(WithinSampleHsic<T> task) {
  const Index sample = block_in_grid(), n = task.vectors.cols(), threads = static_cast<Index>(blockDim.x);
  const Index warps = threads / warp_size;
  auto* warp_totals = shared_memory<HsicTotals<Most, T>>();
  Rows<const T> m = task.vectors.middle_rows(sample * task.interests, task.interests);
  if (lane_in_warp() == 0) warp_totals[warp_in_block()] = {};
  if constexpr (Staged) {
    T* staged = reinterpret_cast<T*>(warp_totals + warps);
    for (Index j = 0; j < task.interests; ++j) {
      for (Index a = thread_in_block(); a < n; a += threads) staged[j * n + a] = m.row(j)[a];
    }
    m = {staged, task.interests, n};
    __syncthreads();  // The vectors are staged.
  }
  const T rate = -task.weights[sample] * task.weights[sample] * task.inverse_sigma_squared;
  for (Index first = warp_in_block() * warp_size; first < n; first += threads) {
    add_hsic_columns(m, first + lane_in_warp(), rate, warp_totals[warp_in_block()]);
  }
  __syncthreads();
  if (thread_in_block() != 0) return;

  PairSums<T> entries{0, 0}, columns{0, 0}, totals{0, 0};
  for (Index warp = 0; warp < warps; ++warp) {
    add_to(entries, warp_totals[warp].entries);
    add_to(columns, warp_totals[warp].columns);
  }
  T earlier_k = 0, earlier_g = 0;
  for (Index j = 0; j < task.interests; ++j) {
    T k = 0, g = 0;
    for (Index warp = 0; warp < warps; ++warp) {
      k += warp_totals[warp].k[j];
      g += warp_totals[warp].g[j];
    }
    totals.add(k, g, earlier_k, earlier_g);
  }
  finish_hsic(task, sample, entries, columns, totals);
}

template <std::floating_point T>
void hsic(const Stream& stream, const WithinSampleHsic<T>& task) {
  const Index n = task.vectors.cols();
  const auto warps = static_cast<Index>(std::clamp<Size>(ceil_div(n, warp_size), 1, block_warps));
  const std::size_t totals = warps * sizeof(HsicTotals<most_interests, T>);
  const std::size_t with_vectors = totals + sizeof(T) * task.interests * n;
  const bool staged = with_vectors <= default_shared_bytes;
  const auto kernel = !staged               ? hsic_kernel<most_interests, false, T>
                      : task.interests == 2 ? hsic_kernel<2, true, T>
                      : task.interests <= 4 ? hsic_kernel<4, true, T>
                                            : hsic_kernel<most_interests, true, T>;
  stream.launch(kernel, {task.samples, warps * warp_size, staged ? with_vectors : totals}, task);
}

}  // namespace drrec::detail::cuda
