#pragma once

/// Stands in for cuSPARSE's generic API. It refuses what the library refuses, and also what the library would
/// fault on or may silently get wrong: unaligned operands, columns out of range or twice in a row, a pattern
/// that changed under its descriptor, a work buffer that is too small, a product with one column, output that
/// was never written, and the capture of a product that was not preprocessed.

#include <cuda_runtime.h>

#include <concepts>
#include <set>
#include <vector>

enum cusparseStatus_t {
  CUSPARSE_STATUS_SUCCESS,
  CUSPARSE_STATUS_ALLOC_FAILED,
  CUSPARSE_STATUS_INVALID_VALUE,
  CUSPARSE_STATUS_NOT_SUPPORTED,
};
enum cusparseOperation_t { CUSPARSE_OPERATION_NON_TRANSPOSE, CUSPARSE_OPERATION_TRANSPOSE };
enum cusparseIndexType_t { CUSPARSE_INDEX_32I, CUSPARSE_INDEX_64I };
enum cusparseIndexBase_t { CUSPARSE_INDEX_BASE_ZERO };
enum cusparseOrder_t { CUSPARSE_ORDER_COL, CUSPARSE_ORDER_ROW };
enum cusparseSpMMAlg_t { CUSPARSE_SPMM_CSR_ALG2 };
enum cusparseSDDMMAlg_t { CUSPARSE_SDDMM_ALG_DEFAULT };

struct cusparseContext {
  cudaStream_t stream = nullptr;
};

struct cusparseSpMatDescr {
  std::int64_t rows, cols, entries;
  const int* offsets;
  const int* columns;
  void* values;
  cudaDataType type;
  std::vector<int> first_offsets = {}, first_columns = {};  ///< As the first product found them.
  const void* preprocessed_in = nullptr;
};

struct cusparseDnMatDescr {
  std::int64_t rows, cols, leading;
  void* values;
  cudaDataType type;
  cusparseOrder_t order;

  /// The same memory, read as op(matrix).
  [[nodiscard]] cusparseDnMatDescr under(cusparseOperation_t op) const {
    if (op == CUSPARSE_OPERATION_NON_TRANSPOSE) return *this;
    return {cols,   rows, leading,
            values, type, order == CUSPARSE_ORDER_ROW ? CUSPARSE_ORDER_COL : CUSPARSE_ORDER_ROW};
  }

  [[nodiscard]] std::int64_t place(std::int64_t i, std::int64_t j) const {
    return order == CUSPARSE_ORDER_ROW ? i * leading + j : i + j * leading;
  }
};

using cusparseHandle_t = cusparseContext*;
using cusparseSpMatDescr_t = cusparseSpMatDescr*;
using cusparseDnMatDescr_t = cusparseDnMatDescr*;

namespace drrec::emulator {

inline const char* cusparse_refusal = "";

inline cusparseStatus_t refuse(const char* why) {
  cusparse_refusal = why;
  return CUSPARSE_STATUS_INVALID_VALUE;
}

inline std::size_t work_bytes(const cusparseSpMatDescr& sparse) {
  return 128 + sparse.entries / 8;
}

/// Checks what both products need, and then queues what product(T{}) returns for the scalar type.
template <std::invocable<float> Product>
cusparseStatus_t run_product(cusparseHandle_t handle, cusparseSpMatDescr& s, const cusparseDnMatDescr& first,
                             const cusparseDnMatDescr& second, cudaDataType type, void* work,
                             Product product) {
  const std::size_t scalar = type == CUDA_R_32F ? 4 : 8;
  if (s.type != type || first.type != type || second.type != type) return refuse("mixed value types");
  if (s.entries == 0) return refuse("an empty matrix");
  if (!on_device(work, work_bytes(s))) return refuse("a work buffer that is too small");
  for (const auto* dense : {&first, &second}) {
    if (reinterpret_cast<std::uintptr_t>(dense->values) % 16 != 0)
      return refuse("an unaligned dense operand");
    if (!on_device(dense->values, (dense->place(dense->rows - 1, dense->cols - 1) + 1) * scalar)) {
      return refuse("a dense operand outside device memory");
    }
  }
  if (!on_device(s.offsets, (s.rows + 1) * 4) || !on_device(s.columns, s.entries * 4) ||
      !on_device(s.values, s.entries * scalar)) {
    return refuse("a sparse operand outside device memory");
  }
  if (s.offsets[0] != 0 || s.offsets[s.rows] != s.entries ||
      !std::is_sorted(s.offsets, s.offsets + s.rows + 1)) {
    return refuse("offsets that do not rise from 0 to the number of entries");
  }
  if (std::any_of(s.columns, s.columns + s.entries,
                  [&](int column) { return column < 0 || column >= s.cols; })) {
    return refuse("a column out of range");
  }
  if (s.first_offsets.empty()) {
    for (std::int64_t i = 0; i < s.rows; ++i) {
      const std::set<int> distinct(s.columns + s.offsets[i], s.columns + s.offsets[i + 1]);
      if (std::ssize(distinct) < s.offsets[i + 1] - s.offsets[i])
        return refuse("a row that has a column twice");
    }
    s.first_offsets.assign(s.offsets, s.offsets + s.rows + 1);
    s.first_columns.assign(s.columns, s.columns + s.entries);
  }
  if (!std::equal(s.first_offsets.begin(), s.first_offsets.end(), s.offsets) ||
      !std::equal(s.first_columns.begin(), s.first_columns.end(), s.columns)) {
    return refuse("a pattern that changed under its descriptor");
  }
  ++counts.cusparse_calls;
  type == CUDA_R_32F ? queue_on(handle->stream, product(0.F)) : queue_on(handle->stream, product(0.0));
  return CUSPARSE_STATUS_SUCCESS;
}

/// Fresh memory and the tests' unwritten outputs are NaN.
inline bool has_nan(const cusparseDnMatDescr& dense) {
  for (std::int64_t e = 0; e < dense.rows * dense.cols; ++e) {
    const std::int64_t place = dense.place(e / dense.cols, e % dense.cols);
    if (dense.type == CUDA_R_32F ? std::isnan(static_cast<float*>(dense.values)[place])
                                 : std::isnan(static_cast<double*>(dense.values)[place]))
      return true;
  }
  return false;
}

}  // namespace drrec::emulator

inline const char* cusparseGetErrorString(cusparseStatus_t status) {
  return status == CUSPARSE_STATUS_NOT_SUPPORTED ? "not supported" : drrec::emulator::cusparse_refusal;
}

inline cusparseStatus_t cusparseCreate(cusparseHandle_t* handle) {
  ++drrec::emulator::counts.allocations;
  *handle = new cusparseContext;
  return CUSPARSE_STATUS_SUCCESS;
}

inline cusparseStatus_t cusparseDestroy(cusparseHandle_t handle) {
  delete handle;
  return CUSPARSE_STATUS_SUCCESS;
}

inline cusparseStatus_t cusparseSetStream(cusparseHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUSPARSE_STATUS_SUCCESS;
}

inline cusparseStatus_t cusparseCreateCsr(cusparseSpMatDescr_t* sparse, std::int64_t rows, std::int64_t cols,
                                          std::int64_t entries, void* offsets, void* columns, void* values,
                                          cusparseIndexType_t offset_type, cusparseIndexType_t column_type,
                                          cusparseIndexBase_t /*base*/, cudaDataType type) {
  if (offset_type != CUSPARSE_INDEX_32I || column_type != CUSPARSE_INDEX_32I)
    return CUSPARSE_STATUS_NOT_SUPPORTED;
  if (rows < 0 || cols < 0 || entries < 0 || entries > rows * cols) {
    return drrec::emulator::refuse("more entries than places");
  }
  *sparse = new cusparseSpMatDescr{
      rows, cols, entries, static_cast<int*>(offsets), static_cast<int*>(columns), values, type};
  return CUSPARSE_STATUS_SUCCESS;
}

inline cusparseStatus_t cusparseDestroySpMat(const cusparseSpMatDescr* sparse) {
  delete sparse;
  return CUSPARSE_STATUS_SUCCESS;
}

inline cusparseStatus_t cusparseSpMatSetValues(cusparseSpMatDescr_t sparse, void* values) {
  sparse->values = values;
  return CUSPARSE_STATUS_SUCCESS;
}

inline cusparseStatus_t cusparseCreateDnMat(cusparseDnMatDescr_t* dense, std::int64_t rows, std::int64_t cols,
                                            std::int64_t leading, void* values, cudaDataType type,
                                            cusparseOrder_t order) {
  if (rows <= 0 || cols <= 0 || leading < (order == CUSPARSE_ORDER_ROW ? cols : rows)) {
    return drrec::emulator::refuse("an empty dense matrix, or a leading dimension that is too small");
  }
  *dense = new cusparseDnMatDescr{rows, cols, leading, values, type, order};
  return CUSPARSE_STATUS_SUCCESS;
}

inline cusparseStatus_t cusparseDestroyDnMat(const cusparseDnMatDescr* dense) {
  delete dense;
  return CUSPARSE_STATUS_SUCCESS;
}

inline cusparseStatus_t cusparseDnMatSetValues(cusparseDnMatDescr_t dense, void* values) {
  dense->values = values;
  return CUSPARSE_STATUS_SUCCESS;
}

inline cusparseStatus_t cusparseSpMM_bufferSize(cusparseHandle_t, cusparseOperation_t, cusparseOperation_t,
                                                const void*, cusparseSpMatDescr_t a, cusparseDnMatDescr_t,
                                                const void*, cusparseDnMatDescr_t, cudaDataType,
                                                cusparseSpMMAlg_t, std::size_t* bytes) {
  *bytes = drrec::emulator::work_bytes(*a);
  return CUSPARSE_STATUS_SUCCESS;
}

inline cusparseStatus_t cusparseSpMM_preprocess(cusparseHandle_t, cusparseOperation_t, cusparseOperation_t,
                                                const void*, cusparseSpMatDescr_t a, cusparseDnMatDescr_t,
                                                const void*, cusparseDnMatDescr_t, cudaDataType,
                                                cusparseSpMMAlg_t, void* work) {
  if (drrec::emulator::breaks_capture()) return drrec::emulator::refuse("preprocessing during a capture");
  a->preprocessed_in = work;
  return CUSPARSE_STATUS_SUCCESS;
}

/// C = alpha A op(B) + beta C. C is read whatever beta is.
inline cusparseStatus_t cusparseSpMM(cusparseHandle_t handle, cusparseOperation_t op_a,
                                     cusparseOperation_t op_b, const void* alpha, cusparseSpMatDescr_t a,
                                     cusparseDnMatDescr_t stored_b, const void* beta, cusparseDnMatDescr_t c,
                                     cudaDataType type, cusparseSpMMAlg_t /*algorithm*/, void* work) {
  if (op_a != CUSPARSE_OPERATION_NON_TRANSPOSE) return CUSPARSE_STATUS_NOT_SUPPORTED;
  const cusparseDnMatDescr b = stored_b->under(op_b);
  if (a->cols != b.rows || a->rows != c->rows || b.cols != c->cols)
    return drrec::emulator::refuse("unlike shapes");
  using namespace drrec::emulator;
  if (c->cols == 1) return refuse("one column, whose stride may be ignored");
  const bool ignores_c =
      type == CUDA_R_32F ? *static_cast<const float*>(beta) == 0 : *static_cast<const double*>(beta) == 0;
  if (is_captured(handle->stream)) {
    if (a->preprocessed_in != work) return refuse("a captured product that was not preprocessed");
  } else if (ignores_c && has_nan(*c)) {
    return refuse("output that was never written");
  }
  return run_product(handle, *a, b, *c, type, work, [&]<std::floating_point T>(T zero) {
    return [=, s = *a, y = *c, scale = *static_cast<const T*>(alpha), keep = *static_cast<const T*>(beta)] {
      for (std::int64_t i = 0; i < y.rows; ++i) {
        for (std::int64_t j = 0; j < y.cols; ++j) {
          T sum = zero;
          for (int e = s.offsets[i]; e < s.offsets[i + 1]; ++e) {
            sum += static_cast<T*>(s.values)[e] * static_cast<T*>(b.values)[b.place(s.columns[e], j)];
          }
          T& out = static_cast<T*>(y.values)[y.place(i, j)];
          out = scale * sum + keep * out;
        }
      }
    };
  });
}

inline cusparseStatus_t cusparseSDDMM_bufferSize(cusparseHandle_t, cusparseOperation_t, cusparseOperation_t,
                                                 const void*, cusparseDnMatDescr_t, cusparseDnMatDescr_t,
                                                 const void*, cusparseSpMatDescr_t c, cudaDataType,
                                                 cusparseSDDMMAlg_t, std::size_t* bytes) {
  *bytes = drrec::emulator::work_bytes(*c);
  return CUSPARSE_STATUS_SUCCESS;
}

/// C = alpha op(A) op(B) at C's entries + beta C. C is read whatever beta is.
inline cusparseStatus_t cusparseSDDMM(cusparseHandle_t handle, cusparseOperation_t op_a,
                                      cusparseOperation_t op_b, const void* alpha,
                                      cusparseDnMatDescr_t stored_a, cusparseDnMatDescr_t stored_b,
                                      const void* beta, cusparseSpMatDescr_t c, cudaDataType type,
                                      cusparseSDDMMAlg_t /*algorithm*/, void* work) {
  const cusparseDnMatDescr a = stored_a->under(op_a), b = stored_b->under(op_b);
  if (a.cols != b.rows || a.rows != c->rows || b.cols != c->cols)
    return drrec::emulator::refuse("unlike shapes");
  return drrec::emulator::run_product(handle, *c, a, b, type, work, [&]<std::floating_point T>(T zero) {
    return [=, s = *c, scale = *static_cast<const T*>(alpha), keep = *static_cast<const T*>(beta)] {
      for (std::int64_t i = 0; i < s.rows; ++i) {
        for (int e = s.offsets[i]; e < s.offsets[i + 1]; ++e) {
          T sum = zero;
          for (std::int64_t l = 0; l < a.cols; ++l) {
            sum += static_cast<T*>(a.values)[a.place(i, l)] *
                   static_cast<T*>(b.values)[b.place(l, s.columns[e])];
          }
          T& out = static_cast<T*>(s.values)[e];
          out = scale * sum + keep * out;
        }
      }
    };
  });
}
