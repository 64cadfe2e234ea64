#pragma once

/// Stands in for cuBLAS: column-major matrices in device memory, and scalars on the host.

#include <cuda_runtime.h>

#include <concepts>

enum cublasStatus_t {
  CUBLAS_STATUS_SUCCESS,
  CUBLAS_STATUS_ALLOC_FAILED,
  CUBLAS_STATUS_INVALID_VALUE,
  CUBLAS_STATUS_EXECUTION_FAILED,
};
enum cublasOperation_t { CUBLAS_OP_N, CUBLAS_OP_T };
enum cublasMath_t { CUBLAS_DEFAULT_MATH };

struct cublasContext {
  cudaStream_t stream = nullptr;
  bool has_work_space = false;
};
using cublasHandle_t = cublasContext*;

inline const char* cublasGetStatusString(cublasStatus_t status) {
  return status == CUBLAS_STATUS_INVALID_VALUE ? "invalid value" : "an operand is not in device memory";
}

inline cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  ++drrec::emulator::counts.allocations;
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}

inline cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

inline cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  *handle = {stream, false};
  return CUBLAS_STATUS_SUCCESS;
}

inline cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void* work, std::size_t bytes) {
  handle->has_work_space = drrec::emulator::on_device(work, bytes);
  return handle->has_work_space ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

inline cublasStatus_t cublasSetMathMode(cublasHandle_t /*handle*/, cublasMath_t /*mode*/) {
  return CUBLAS_STATUS_SUCCESS;
}

namespace drrec::emulator {

/// C (m x n) = alpha op(A) (m x k) op(B) (k x n) + beta C. With a zero beta, C is not read.
template <std::floating_point T>
cublasStatus_t gemm(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n,
                    int k, const T* alpha, const T* a, int lda, const T* b, int ldb, const T* beta, T* c,
                    int ldc) {
  const bool plain_a = op_a == CUBLAS_OP_N, plain_b = op_b == CUBLAS_OP_N;
  const int a_rows = plain_a ? m : k, a_cols = plain_a ? k : m, b_rows = plain_b ? k : n,
            b_cols = plain_b ? n : k;
  if (m < 0 || n < 0 || k < 0 || lda < std::max(1, a_rows) || ldb < std::max(1, b_rows) ||
      ldc < std::max(1, m)) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  const auto held = [](const T* matrix, int rows, int cols, std::size_t leading) {
    return rows == 0 || cols == 0 || on_device(matrix, ((cols - 1) * leading + rows) * sizeof(T));
  };
  if (!held(a, a_rows, a_cols, lda) || !held(b, b_rows, b_cols, ldb) || !held(c, m, n, ldc)) {
    return CUBLAS_STATUS_EXECUTION_FAILED;
  }
  if (is_captured(handle->stream) && !handle->has_work_space) fault("a captured product that would allocate");
  queue_on(handle->stream, [=, scale = *alpha, keep = *beta] {
    for (std::int64_t j = 0; j < n; ++j) {
      for (std::int64_t i = 0; i < m; ++i) {
        T sum = 0;
        for (std::int64_t l = 0; l < k; ++l) {
          sum += a[plain_a ? i + l * lda : l + i * lda] * b[plain_b ? l + j * ldb : j + l * ldb];
        }
        c[i + j * ldc] = scale * sum + (keep == 0 ? 0 : keep * c[i + j * ldc]);
      }
    }
  });
  return CUBLAS_STATUS_SUCCESS;
}

/// The same for each batch. A stride is the number of elements from one batch's matrix to the next's.
template <std::floating_point T>
cublasStatus_t batched_gemm(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m,
                            int n, int k, const T* alpha, const T* a, int lda, long long stride_a, const T* b,
                            int ldb, long long stride_b, const T* beta, T* c, int ldc, long long stride_c,
                            int batches) {
  cublasStatus_t status = batches < 0 ? CUBLAS_STATUS_INVALID_VALUE : CUBLAS_STATUS_SUCCESS;
  for (int i = 0; i < batches && status == CUBLAS_STATUS_SUCCESS; ++i)
    status = gemm(handle, op_a, op_b, m, n, k, alpha, a + i * stride_a, lda, b + i * stride_b, ldb, beta,
                  c + i * stride_c, ldc);
  return status;
}

}  // namespace drrec::emulator

inline constexpr auto cublasSgemmStridedBatched = drrec::emulator::batched_gemm<float>;
inline constexpr auto cublasDgemmStridedBatched = drrec::emulator::batched_gemm<double>;
