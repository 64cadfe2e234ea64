#pragma once

#include <cublas_v2.h>

#include "drrec/backend/buffer.hpp"
#include "drrec/backend/cuda/detail/for_each.cuh"

namespace drrec::detail::cuda {

inline void check_cublas(cublasStatus_t status, const char* call) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  if (status == CUBLAS_STATUS_ALLOC_FAILED) fail_out_of_memory(call);
  fail<DeviceError>(call, " failed: ", cublasGetStatusString(status), "; check the GPU's free memory, ",
                    or_use_the_cpu);
}

class Cublas {
 public:
  /// cuBLAS is column-major, and so sees each of our matrices transposed: c = a b is its call for c' = b' a'.
  template <std::floating_point T>
  void gemm(const Stream& stream, const Gemm<T>& g) {
    if (g.c.rows() == 0 || g.c.cols() == 0) return;
    if (g.depth() == 0) {
      if (g.write == Write::overwrite) for_each_row<T>(stream, g.c.rows(), Fill<T>{g.c, 0});
      return;
    }
    const T alpha = 1, beta = g.write == Write::add ? 1 : 0;
    const Gemm<T> one = g.batch(0);
    const auto call = [&](auto function) {
      return function(handle(stream), operation(g.transpose_b), operation(g.transpose_a), one.c.cols(),
                      one.c.rows(), g.depth(), &alpha, g.b.data(), leading<T>(g.b),
                      one.b.rows() * g.b.stride(), g.a.data(), leading<T>(g.a), one.a.rows() * g.a.stride(),
                      &beta, g.c.data(), leading<T>(g.c), one.c.rows() * g.c.stride(), g.batches);
    };
    if constexpr (std::same_as<T, float>) {
      check_cublas(call(cublasSgemmStridedBatched), "cublasSgemmStridedBatched");
    } else {
      check_cublas(call(cublasDgemmStridedBatched), "cublasDgemmStridedBatched");
    }
  }

 private:
  static cublasOperation_t operation(bool transpose) { return transpose ? CUBLAS_OP_T : CUBLAS_OP_N; }

  /// A view of one row may have any stride, and cuBLAS wants at least the width.
  template <std::floating_point T>
  static int leading(Rows<const T> matrix) {
    return to_index("Cuda: a matrix's stride", max<Size>(matrix.stride(), matrix.cols()));
  }

  /// Made on first use, because starting the library takes time and device memory. Without work space of its
  /// own, a captured product would allocate in every replay. Setting the stream forgets that space.
  cublasHandle_t handle(const Stream& stream) {
    constexpr Size work_bytes = 32 << 20;  // What cuBLAS recommends for Hopper, and enough for earlier GPUs.
    if (handle_ == nullptr) {
      cublasHandle_t created = nullptr;
      check_cublas(cublasCreate(&created), "cublasCreate");
      decltype(handle_) owned(created);
      check_cublas(cublasSetMathMode(created, CUBLAS_DEFAULT_MATH), "cublasSetMathMode");  // No TF32.
      handle_ = std::move(owned);
    }
    if (bound_ != stream.get()) {
      check_cublas(cublasSetStream(handle_.get(), stream.get()), "cublasSetStream");
      check_cublas(cublasSetWorkspace(handle_.get(), work_.get<std::byte>(stream, work_bytes), work_bytes),
                   "cublasSetWorkspace");
      bound_ = stream.get();
    }
    return handle_.get();
  }

  Scratch work_;
  Owned<cublasHandle_t, cublasDestroy> handle_;
  std::optional<cudaStream_t> bound_;
};

}  // namespace drrec::detail::cuda
