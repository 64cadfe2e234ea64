#pragma once

/// Stands in for the CUDA runtime and the device intrinsics. Work runs when it is queued, unless it is being
/// captured.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <emulator.hpp>
#include <functional>
#include <map>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#define DRREC_EMULATED
#define CUDART_VERSION 13000
#define __global__
#define __device__
#define __shared__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes)

struct dim3 {
  dim3(unsigned size = 1) : x(size) {}
  unsigned x;
};

inline dim3 threadIdx, blockIdx, blockDim, gridDim;

inline void __syncthreads() {
  drrec::emulator::block_barrier();
}

inline void __syncwarp(unsigned mask = 0xffffffff) {
  drrec::emulator::warp_exchange(drrec::emulator::WarpCall::barrier, mask, 0);
}

inline void __threadfence() {}

template <class T>
requires std::is_arithmetic_v<T> T __shfl_sync(unsigned mask, T value, int lane) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof(T));
  bits = drrec::emulator::warp_exchange(drrec::emulator::WarpCall::shuffle, mask, bits)[lane & 31];
  std::memcpy(&value, &bits, sizeof(T));
  return value;
}

template <class T>
requires std::is_arithmetic_v<T> T __shfl_xor_sync(unsigned mask, T value, int flipped) {
  return __shfl_sync(mask, value, static_cast<int>(threadIdx.x % 32) ^ flipped);
}

template <class T>
requires std::is_arithmetic_v<T> T __shfl_up_sync(unsigned mask, T value, int distance) {
  const auto lane = static_cast<int>(threadIdx.x % 32);
  return __shfl_sync(mask, value, lane < distance ? lane : lane - distance);
}

inline unsigned __ballot_sync(unsigned mask, bool vote) {
  const std::uint64_t own = vote ? 1U << threadIdx.x % 32 : 0;
  const std::uint64_t* votes = drrec::emulator::warp_exchange(drrec::emulator::WarpCall::vote, mask, own);
  std::uint64_t all = 0;
  for (unsigned lane = 0; lane < 32; ++lane) all |= votes[lane];
  return static_cast<unsigned>(all);
}

inline int __any_sync(unsigned mask, bool vote) {
  return __ballot_sync(mask, vote) != 0 ? 1 : 0;
}

inline int __popc(unsigned bits) {
  return std::popcount(bits);
}

inline int __ffs(int bits) {
  return bits == 0 ? 0 : std::countr_zero(static_cast<unsigned>(bits)) + 1;
}

inline int atomicAdd(int* target, int value) {
  return std::exchange(*target, *target + value);
}

enum cudaError_t {
  cudaSuccess,
  cudaErrorInvalidValue,
  cudaErrorMemoryAllocation,
  cudaErrorInvalidConfiguration,
  cudaErrorStubLibrary,
  cudaErrorInsufficientDriver,
  cudaErrorDevicesUnavailable,
  cudaErrorNoDevice,
  cudaErrorInvalidDevice,
  cudaErrorNoKernelImageForDevice,
  cudaErrorUnsupportedPtxVersion,
  cudaErrorLaunchFailure,
  cudaErrorStreamCaptureUnsupported,
  cudaErrorNotReady,
};
enum cudaMemcpyKind { cudaMemcpyDefault };
enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize };
enum cudaDeviceAttr { cudaDevAttrMultiProcessorCount };
enum { cudaStreamNonBlocking = 1 };
enum cudaDataType { CUDA_R_32F, CUDA_R_64F };

struct CUstream_st {
  std::int64_t latest_launch = 0, follows_launch = 0;  ///< Its own, and the latest that it has waited for.
  std::vector<std::function<void()>> held;             ///< Work that ends only when something waits for it.
};
using cudaStream_t = CUstream_st*;

struct CUgraph_st {
  std::vector<std::function<void()>> nodes;
};

struct cudaLaunchConfig_t {
  dim3 gridDim;
  dim3 blockDim;
  std::size_t dynamicSmemBytes;
  cudaStream_t stream;
};

namespace drrec::emulator {

inline std::string reported_fault;
inline std::map<void (*)(), std::size_t> granted_shared_bytes;

/// The stream of the latest work. A test can see by it that nothing went to another.
inline cudaStream_t last_stream = nullptr;

struct Capture {
  cudaStream_t stream;
  CUgraph_st graph;
  bool invalidated;
};

inline std::optional<Capture> capture;

inline bool is_captured(cudaStream_t stream) {
  return capture && capture->stream == stream;
}

/// For a call that allocates or waits, which a capture does not allow.
inline bool breaks_capture() {
  if (capture) capture->invalidated = true;
  return capture.has_value();
}

/// `work` may run much later, so it must hold copies of its arguments.
inline void queue_on(cudaStream_t stream, const std::function<void()>& work) {
  if (capture && capture->stream == stream) return capture->graph.nodes.push_back(work);
  if (capture) fault("work that escaped a capture");
  if (stream == nullptr) fault("work on the default stream, where the back end has its own");
  stream->latest_launch = ++counts.launches;
  last_stream = stream;
  work();
}

}  // namespace drrec::emulator

inline const char* cudaGetErrorString(cudaError_t status) {
  return status == cudaErrorLaunchFailure ? drrec::emulator::reported_fault.c_str() : "invalid argument";
}

inline cudaError_t cudaGetLastError() {
  return cudaSuccess;
}

inline cudaError_t cudaGetDeviceCount(int* count) {
  if (drrec::emulator::settings.old_driver) return cudaErrorInsufficientDriver;
  *count = drrec::emulator::settings.devices;
  return *count > 0 ? cudaSuccess : cudaErrorNoDevice;
}

inline cudaError_t cudaSetDevice(int device) {
  return device >= 0 && device < drrec::emulator::settings.devices ? cudaSuccess : cudaErrorInvalidDevice;
}

inline cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr /*attribute*/, int /*device*/) {
  *value = drrec::emulator::settings.multiprocessors;
  return cudaSuccess;
}

inline cudaError_t cudaStreamCreate(cudaStream_t* stream) {
  *stream = new CUstream_st;
  return cudaSuccess;
}

inline cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  return cudaStreamCreate(stream);
}

inline cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  delete stream;
  return cudaSuccess;
}

/// While this is set, no stream ever ends, as after a network error.
inline bool streams_hang = false;

inline cudaError_t cudaStreamQuery(cudaStream_t /*stream*/) {
  return streams_hang ? cudaErrorNotReady : cudaSuccess;
}

inline cudaError_t cudaStreamSynchronize(cudaStream_t /*stream*/) {
  using namespace drrec::emulator;
  if (breaks_capture()) return cudaErrorStreamCaptureUnsupported;
  ++counts.host_waits;
  check_guard_zones();
  reported_fault = std::exchange(pending_fault, {});
  return reported_fault.empty() ? cudaSuccess : cudaErrorLaunchFailure;
}

inline cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  if (drrec::emulator::breaks_capture()) return cudaErrorStreamCaptureUnsupported;
  *memory = drrec::emulator::allocate(bytes);
  return *memory != nullptr ? cudaSuccess : cudaErrorMemoryAllocation;
}

inline cudaError_t cudaFree(void* memory) {
  if (drrec::emulator::breaks_capture()) return cudaErrorStreamCaptureUnsupported;
  ++drrec::emulator::counts.host_waits;
  return memory == nullptr || drrec::emulator::release(memory) ? cudaSuccess : cudaErrorInvalidValue;
}

/// A copy from or to pageable host memory may wait for the stream, so it counts as a wait.
inline cudaError_t cudaMemcpyAsync(void* target, const void* source, std::size_t bytes,
                                   cudaMemcpyKind /*kind*/, cudaStream_t stream) {
  using namespace drrec::emulator;
  const bool to_device = on_device(target, 1), from_device = on_device(source, 1);
  if ((to_device && !on_device(target, bytes)) || (from_device && !on_device(source, bytes))) {
    return cudaErrorInvalidValue;
  }
  if (to_device && from_device) {
    queue_on(stream, [=] { std::memcpy(target, source, bytes); });
    return cudaSuccess;
  }
  if (breaks_capture()) return cudaErrorStreamCaptureUnsupported;
  ++counts.host_waits;
  std::memcpy(target, source, bytes);
  return cudaSuccess;
}

inline cudaError_t cudaMemsetAsync(void* target, int value, std::size_t bytes, cudaStream_t stream) {
  if (!drrec::emulator::on_device(target, bytes)) return cudaErrorInvalidValue;
  drrec::emulator::queue_on(stream, [=] { std::memset(target, value, bytes); });
  return cudaSuccess;
}

template <std::copy_constructible... Parameters>
cudaError_t cudaFuncSetAttribute(void (*kernel)(Parameters...), cudaFuncAttribute /*attribute*/, int bytes) {
  if (std::cmp_greater(bytes, drrec::emulator::most_shared_bytes)) return cudaErrorInvalidValue;
  drrec::emulator::granted_shared_bytes[reinterpret_cast<void (*)()>(kernel)] = bytes;
  return cudaSuccess;
}

template <std::copy_constructible... Parameters>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               const std::type_identity_t<Parameters>&... arguments) {
  using namespace drrec::emulator;
  static_assert((std::is_trivially_copyable_v<Parameters> && ...) && (sizeof(Parameters) + ...) <= 4096,
                "a kernel's arguments are copied as bytes, at most 4096");
  const unsigned blocks = config->gridDim.x, threads = config->blockDim.x;
  if (blocks == 0 || threads == 0 || threads > 1024 || threads % 32 != 0)
    return cudaErrorInvalidConfiguration;
  const std::size_t shared_bytes = config->dynamicSmemBytes;
  if (shared_bytes > 48 << 10 && shared_bytes > granted_shared_bytes[reinterpret_cast<void (*)()>(kernel)]) {
    return cudaErrorInvalidValue;
  }
  queue_on(config->stream, [=] {
    const auto thread = [&] { kernel(arguments...); };
    run_grid(
        blocks, threads, shared_bytes,
        [](const void* erased) { (*static_cast<decltype(&thread)>(erased))(); }, &thread);
  });
  return cudaSuccess;
}

#include <cuda_events.h>
#include <cuda_graphs.h>
