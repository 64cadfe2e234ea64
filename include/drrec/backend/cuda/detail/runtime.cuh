#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include "drrec/backend/detail/scratch.hpp"
#include "drrec/core/error.hpp"

namespace drrec::detail::cuda {

inline constexpr const char* or_use_the_cpu = "or run on the CPU with `device = cpu`";

[[noreturn]] inline void fail_out_of_memory(const char* call) {
  fail<DeviceError>("the GPU is out of memory in ", call, "; free some, make the job smaller, ",
                    or_use_the_cpu);
}

inline void check(cudaError_t status, const char* call) {
  if (status == cudaSuccess) return;
  static_cast<void>(cudaGetLastError());  // Clears it, so that CUB does not report it again later.
  switch (status) {
    case cudaErrorNoDevice:
    case cudaErrorDevicesUnavailable:
      fail<DeviceError>("no CUDA GPU is available; check nvidia-smi and CUDA_VISIBLE_DEVICES, ",
                        or_use_the_cpu);
    case cudaErrorStubLibrary:
    case cudaErrorInsufficientDriver:
    case cudaErrorUnsupportedPtxVersion:
      fail<DeviceError>("the NVIDIA driver is missing or too old for CUDA ", CUDART_VERSION / 1000, ".",
                        CUDART_VERSION % 1000 / 10, "; install a newer one, ", or_use_the_cpu);
    case cudaErrorNoKernelImageForDevice:
      fail<DeviceError>("this program has no code for this GPU; add it to CMAKE_CUDA_ARCHITECTURES, ",
                        or_use_the_cpu);
    case cudaErrorMemoryAllocation:
      fail_out_of_memory(call);
    default:
      fail<DeviceError>(call, " failed: ", cudaGetErrorString(status), "; try again, ", or_use_the_cpu);
  }
}

/// Destructors cannot throw, and a fault on the device is sticky: the next checked call reports it.
template <auto Destroy>
struct Release {
  void operator()(auto* handle) const { static_cast<void>(Destroy(handle)); }
};

/// Owns one of the toolkit's opaque pointers.
template <class Handle, auto Destroy>
requires std::is_pointer_v<Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release<Destroy>>;

/// Memory on the calling thread's current device.
struct DeviceMemory {
  static void* allocate(std::size_t bytes) {
    void* memory = nullptr;
    check(cudaMalloc(&memory, std::max<std::size_t>(bytes, 1)), "cudaMalloc");
    return memory;
  }
  static void deallocate(void* memory) { Release<cudaFree>{}(memory); }
};

struct Grid {
  Size blocks;
  Index threads;
  std::size_t shared_bytes = 0;
};

/// The shared memory that a block can use without opting in to more.
inline constexpr std::size_t default_shared_bytes = 48 << 10;

class Scratch;

/// The one queue that all of a back end's work goes through.
class Stream {
 public:
  /// Makes `device` current, and creates a stream on it unless the caller provides one.
  Stream(int device, std::optional<cudaStream_t> lent) {
    require_count("device", device, 0);
    int devices = 0;
    check(cudaGetDeviceCount(&devices), "cudaGetDeviceCount");
    require<DeviceError>(device < devices, "there is no GPU ", device, " among the ", devices,
                         " found; choose another, ", or_use_the_cpu);
    check(cudaSetDevice(device), "cudaSetDevice");
    check(cudaDeviceGetAttribute(&multiprocessors_, cudaDevAttrMultiProcessorCount, device),
          "cudaDeviceGetAttribute");
    if (lent) {
      stream_ = *lent;
    } else {
      check(cudaStreamCreate(&stream_), "cudaStreamCreate");
      owned_.reset(stream_);
    }
  }

  [[nodiscard]] cudaStream_t get() const { return stream_; }

  [[nodiscard]] int multiprocessors() const { return multiprocessors_; }

  /// Sends the work elsewhere from now on, and returns where it went before.
  cudaStream_t exchange(cudaStream_t stream) { return std::exchange(stream_, stream); }

  /// How often a `Scratch` has moved. A CUDA graph that was captured before a move holds stale addresses.
  [[nodiscard]] Size moves() const { return moves_; }

  void synchronize() const { check(cudaStreamSynchronize(stream_), "cudaStreamSynchronize"); }

  void copy(void* target, const void* source, std::size_t bytes) const {
    if (bytes > 0)
      check(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault, stream_), "cudaMemcpyAsync");
  }

  template <Element T>
  void zero(T* target, Size count) const {
    if (count > 0) check(cudaMemsetAsync(target, 0, count * sizeof(T), stream_), "cudaMemsetAsync");
  }

  /// Does nothing if the grid is empty.
  template <std::copy_constructible... Parameters>
  void launch(void (*kernel)(Parameters...), Grid grid, std::type_identity_t<Parameters>... arguments) const {
    if (grid.blocks == 0) return;
    if (grid.shared_bytes > default_shared_bytes) {
      check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                 static_cast<int>(grid.shared_bytes)),
            "cudaFuncSetAttribute");
    }
    cudaLaunchConfig_t config{};
    config.gridDim = dim3(to_index("Cuda: blocks in a launch", grid.blocks));
    config.blockDim = dim3(grid.threads);
    config.dynamicSmemBytes = grid.shared_bytes;
    config.stream = stream_;
    check(cudaLaunchKernelEx(&config, kernel, arguments...), "a kernel launch");
  }

 private:
  friend class Scratch;

  cudaStream_t stream_ = nullptr;
  Owned<cudaStream_t, cudaStreamDestroy> owned_;
  int multiprocessors_ = 1;
  mutable Size moves_ = 0;
};

/// Work space for what is queued on a stream.
class Scratch {
 public:
  /// Room for `count` values, with unspecified contents. It invalidates the previous result.
  template <Element T>
  T* get(const Stream& stream, Size count) {
    if (!memory_.holds(count * sizeof(T))) ++stream.moves_;
    return memory_.get<T>(count);
  }

 private:
  detail::Scratch<DeviceMemory> memory_;
};

}  // namespace drrec::detail::cuda
