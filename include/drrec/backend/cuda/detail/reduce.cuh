#pragma once

#include <array>
#include <numeric>

#include "drrec/backend/cuda/detail/for_each.cuh"

namespace drrec::detail::cuda {

template <std::floating_point T>
__global__ void __launch_bounds__(block_threads)
    sum_kernel(const T* values, Size count, double* warp_totals) {
  double total = 0;
  for (Size i = thread_in_grid(); i < count; i += Size{gridDim.x} * block_threads) total += values[i];
  total = warp_sum(total);
  if (lane_in_warp() == 0) warp_totals[warp_in_grid()] = total;
}

/// Waits for the device. The order of the additions depends on `count` alone.
template <std::floating_point T>
double sum(const Stream& stream, Scratch& scratch, const T* values, Size count) {
  constexpr Size most_blocks = 128, per_block = Size{8} * block_threads;
  const Size blocks = min(ceil_div(count, per_block), most_blocks), warps = blocks * block_warps;
  auto* warp_totals = scratch.get<double>(stream, warps);
  stream.launch(sum_kernel<T>, {blocks, block_threads}, values, count, warp_totals);
  std::array<double, most_blocks * block_warps> on_host{};
  stream.copy(on_host.data(), warp_totals, warps * sizeof(double));
  stream.synchronize();
  return std::accumulate(on_host.begin(), on_host.begin() + warps, 0.0);
}

/// A block scans a tile, in which each thread takes a run of adjacent values.
inline constexpr Index scan_run = 8, scan_tile = scan_run * block_threads;

template <std::integral I>
struct StoreTileTotal {
  const I* values;
  I* totals;
  __device__ void operator()(auto lanes, Index tile) const {
    I total = 0;
    lanes.each_index(scan_tile, [&](Index k) { total += values[Size{tile} * scan_tile + k]; });
    lanes.set(totals + tile, warp_sum(total));
  }
};

template <std::integral I>
__global__ void __launch_bounds__(block_threads) scan_kernel(I* values, Index count, const I* tile_totals) {
  I* warp_totals = shared_memory<I>();
  I* warp_carries = warp_totals + block_warps;
  I carry = 0;
  for (Index tile = thread_in_block(); tile < block_in_grid(); tile += block_threads)
    carry += tile_totals[tile];
  carry = warp_sum(carry);
  const Size first = thread_in_grid() * scan_run, last = min<Size>(first + scan_run, count);
  I own = 0;
  for (Size i = first; i < last; ++i) own += values[i];
  I through_own = own;
  for (Index step = 1; step < warp_size; step *= 2) {
    const I earlier = __shfl_up_sync(all_lanes, through_own, step);
    if (lane_in_warp() >= step) through_own += earlier;
  }
  if (lane_in_warp() == warp_size - 1) {
    warp_totals[warp_in_block()] = through_own;
    warp_carries[warp_in_block()] = carry;
  }
  __syncthreads();
  I running = through_own - own;
  for (Index warp = 0; warp < block_warps; ++warp) {
    running += warp_carries[warp] + (warp < warp_in_block() ? warp_totals[warp] : 0);
  }
  for (Size i = first; i < last; ++i) values[i] = running += values[i];
}

/// One launch for up to a tile of values, and two for more.
template <std::integral I>
void inclusive_scan(const Stream& stream, Scratch& scratch, I* values, Index count) {
  if (count == 0) return;
  const auto tiles = static_cast<Index>(ceil_div(count, scan_tile));
  I* tile_totals = scratch.get<I>(stream, tiles - 1);
  for_each_row<float>(stream, tiles - 1, StoreTileTotal<I>{values, tile_totals});
  stream.launch(scan_kernel<I>, {tiles, block_threads, 2 * sizeof(I) * block_warps}, values, count,
                tile_totals);
}

}  // namespace drrec::detail::cuda
