#pragma once

#include "drrec/backend/cuda/detail/lanes.cuh"
#include "drrec/backend/cuda/detail/runtime.cuh"

namespace drrec::detail::cuda {

inline constexpr Index block_threads = 256, block_warps = block_threads / warp_size;

/// Kernels with one warp per row use small blocks, because a block stays resident until its longest row is
/// done.
inline constexpr Index row_warps = 4, row_threads = row_warps * warp_size;

// These two have no launch bounds: given any, ptxas spills some functors' registers to gain occupancy.

template <std::copy_constructible F>
__global__ void for_each_kernel(Size count, F functor) {
  const Size i = thread_in_grid();
  if (i < count) functor(i);
}

template <std::floating_point T, std::copy_constructible F>
__global__ void for_each_row_kernel(Index rows, F functor) {
  const Size row = warp_in_grid();
  if (row < rows) functor(Lanes<T>{}, static_cast<Index>(row));
}

template <std::copy_constructible F>
void for_each(const Stream& stream, Size count, const F& functor) {
  stream.launch(for_each_kernel<F>, {ceil_div(count, block_threads), block_threads}, count, functor);
}

template <std::floating_point T, std::copy_constructible F>
void for_each_row(const Stream& stream, Index rows, const F& functor) {
  stream.launch(for_each_row_kernel<T, F>, {ceil_div(rows, row_warps), row_threads}, rows, functor);
}

}  // namespace drrec::detail::cuda
