#pragma once

#include <cuda_runtime.h>

#include <concepts>
#include <cstdint>

#include "drrec/core/detail/math.hpp"
#include "drrec/core/view.hpp"

#ifdef __CUDA_ARCH__
#define DRREC_DEVICE_UNROLL _Pragma("unroll")
#define DRREC_DEVICE_NO_UNROLL _Pragma("unroll 1")
#else
#define DRREC_DEVICE_UNROLL
#define DRREC_DEVICE_NO_UNROLL
#endif

/// Thread indices and warp-wide operations. Grids and blocks have one dimension, and
/// every warp-wide call is made by all 32 lanes.
namespace drrec::detail::cuda {

inline constexpr Index warp_size = 32;
inline constexpr unsigned all_lanes = 0xffffffff;

// clang-format off
__device__ inline Index thread_in_block() { return static_cast<Index>(threadIdx.x); }
__device__ inline Index lane_in_warp() { return static_cast<Index>(threadIdx.x % warp_size); }
__device__ inline Index warp_in_block() { return static_cast<Index>(threadIdx.x / warp_size); }
__device__ inline Index block_in_grid() { return static_cast<Index>(blockIdx.x); }
__device__ inline Size thread_in_grid() { return Size{blockIdx.x} * blockDim.x + threadIdx.x; }
__device__ inline Size warp_in_grid() { return Size{blockIdx.x} * (blockDim.x / warp_size) + warp_in_block(); }
// clang-format on

/// The block's dynamic shared memory.
template <Element T>
__device__ T* shared_memory() {
  extern __shared__ __align__(16) unsigned char block_memory[];
  return reinterpret_cast<T*>(block_memory);
}

/// Every lane gets the same bits.
template <Number T>
__device__ T warp_sum(T value) {
  DRREC_DEVICE_UNROLL
  for (Index step = warp_size / 2; step > 0; step /= 2) value += __shfl_xor_sync(all_lanes, value, step);
  return value;
}

template <std::floating_point T>
__device__ T warp_max(T value) {
  DRREC_DEVICE_UNROLL
  for (Index step = warp_size / 2; step > 0; step /= 2) {
    value = std::fmax(value, __shfl_xor_sync(all_lanes, value, step));
  }
  return value;
}

/// N adjacent values, moved by one instruction.
template <std::floating_point T, Index N>
struct alignas(N * sizeof(T)) Chunk {
  T values[N];

  __device__ static Chunk load(const T* from) { return *reinterpret_cast<const Chunk*>(from); }

  /// Uses selects, because a run-time index would move the chunk out of registers.
  [[nodiscard]] __device__ T pick(Index which) const {
    T value = values[0];
    DRREC_DEVICE_UNROLL
    for (Index i = 1; i < N; ++i) value = which == i ? values[i] : value;
    return value;
  }
};

/// The values in the widest load, of 16 bytes.
template <std::floating_point T>
inline constexpr Index wide = 16 / sizeof(T);

DRREC_HOST_DEVICE inline bool starts_wide(const void* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer) % 16 == 0;
}

/// Whether every row is a whole number of aligned 16-byte chunks.
template <std::floating_point T>
DRREC_HOST_DEVICE bool has_wide_rows(Rows<const T> matrix) {
  return starts_wide(matrix.data()) && (matrix.cols() | matrix.stride()) % wide<T> == 0;
}

}  // namespace drrec::detail::cuda
