#pragma once

#include <cusparse.h>

#include <vector>

#include "drrec/backend/buffer.hpp"
#include "drrec/backend/cuda/detail/for_each.cuh"

namespace drrec::detail::cuda {

inline void check_cusparse(cusparseStatus_t status, const char* call) {
  if (status == CUSPARSE_STATUS_SUCCESS) return;
  if (status == CUSPARSE_STATUS_ALLOC_FAILED) fail_out_of_memory(call);
  fail<DeviceError>(call, " failed: ", cusparseGetErrorString(status), "; use `spmm = own`, ",
                    or_use_the_cpu);
}

template <std::floating_point T>
inline constexpr cudaDataType data_type = std::same_as<T, float> ? CUDA_R_32F : CUDA_R_64F;

/// cuSPARSE's descriptors and work buffer for one kind of product with one pattern.
struct Described {
  enum class Product { spmm, sddmm };

  /// The properties that are fixed when a descriptor is created. Only the pointers to values can change.
  struct Kind {
    Product product;
    cudaDataType type;
    Index width;
    Size by_row_stride;
    Size by_column_stride;
    bool operator==(const Kind&) const = default;
  };

  Kind kind{};
  Owned<cusparseSpMatDescr_t, cusparseDestroySpMat> sparse;
  Owned<cusparseDnMatDescr_t, cusparseDestroyDnMat> by_row;     ///< Has a row for each row of the pattern.
  Owned<cusparseDnMatDescr_t, cusparseDestroyDnMat> by_column;  ///< Has a row for each of its columns.
  Scratch buffer;
  void* work = nullptr;  ///< Null until the buffer has been sized for these descriptors.
};

/// What has been prepared for one pattern.
class SparsePlan {
 public:
  /// Descriptors that point at these operands. cuSPARSE's setters take no const, and write nothing.
  template <std::floating_point T>
  Described& describe(Described::Product product, Pattern pattern, const T* values, Rows<const T> by_row,
                      Rows<const T> by_column) {
    const Described::Kind kind{product, data_type<T>, by_row.cols(), leading(by_row), leading(by_column)};
    Described& d = find(kind);
    if (d.work != nullptr) {
      check_cusparse(cusparseSpMatSetValues(d.sparse.get(), const_cast<T*>(values)),
                     "cusparseSpMatSetValues");
      point_at(d.by_row.get(), by_row);
      point_at(d.by_column.get(), by_column);
      return d;
    }
    cusparseSpMatDescr_t sparse = nullptr;
    check_cusparse(cusparseCreateCsr(&sparse, pattern.rows, pattern.cols, pattern.entries,
                                     const_cast<Index*>(pattern.offsets), const_cast<Index*>(pattern.columns),
                                     const_cast<T*>(values), CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                                     CUSPARSE_INDEX_BASE_ZERO, data_type<T>),
                   "cusparseCreateCsr");
    d.sparse.reset(sparse);
    d.by_row.reset(create_dense(pattern.rows, by_row));
    d.by_column.reset(create_dense(pattern.cols, by_column));
    return d;
  }

 private:
  /// A view of one row may have any stride, and cuSPARSE wants at least the width.
  template <std::floating_point T>
  static Size leading(Rows<const T> matrix) {
    return max<Size>(matrix.stride(), matrix.cols());
  }

  template <std::floating_point T>
  static cusparseDnMatDescr_t create_dense(Index rows, Rows<const T> matrix) {
    cusparseDnMatDescr_t dense = nullptr;
    check_cusparse(cusparseCreateDnMat(&dense, rows, matrix.cols(), leading(matrix),
                                       const_cast<T*>(matrix.data()), data_type<T>, CUSPARSE_ORDER_ROW),
                   "cusparseCreateDnMat");
    return dense;
  }

  template <std::floating_point T>
  static void point_at(cusparseDnMatDescr_t dense, Rows<const T> matrix) {
    check_cusparse(cusparseDnMatSetValues(dense, const_cast<T*>(matrix.data())), "cusparseDnMatSetValues");
  }

  Described& find(Described::Kind kind) {
    for (Described& described : products_) {
      if (described.kind == kind) return described;
    }
    products_.emplace_back().kind = kind;
    return products_.back();
  }

  std::vector<Described> products_;
};

/// cuSPARSE promises nothing for a row that has a column twice, and faults on operands that are not 16-byte
/// aligned. It may treat one column as a vector and ignore its stride (ginkgo-project/ginkgo#1212).
template <std::floating_point T>
bool suits_cusparse(Pattern pattern, const T* values, Rows<const T> by_row, Rows<const T> by_column) {
  return pattern.entries > 0 && pattern.distinct && by_row.cols() > 1 && starts_wide(pattern.offsets) &&
         starts_wide(pattern.columns) && starts_wide(values) && starts_wide(by_row.data()) &&
         starts_wide(by_column.data());
}

class Cusparse {
 public:
  template <std::floating_point T>
  void spmm(const Stream& stream, const Spmm<T>& p, SparsePlan& plan) {
    const bool adds = p.addend.rows() > 0;
    if (adds && p.addend.data() != p.y.data()) copy_rows(stream, p.addend, p.y);
    if (!adds) for_each_row<T>(stream, p.y.rows(), Fill<T>{p.y, 0});  // cuSPARSE may read `y` at beta = 0.
    const T beta = adds ? p.scale : 0;
    Described& d = plan.describe<T>(Described::Product::spmm, p.pattern, p.values, p.y, p.x);
    const auto call = [&](auto function, auto last) {
      return function(handle(stream), CUSPARSE_OPERATION_NON_TRANSPOSE, CUSPARSE_OPERATION_NON_TRANSPOSE,
                      &p.scale, d.sparse.get(), d.by_column.get(), &beta, d.by_row.get(), data_type<T>,
                      CUSPARSE_SPMM_CSR_ALG2, last);
    };
    if (d.work == nullptr) {
      std::size_t bytes = 0;
      check_cusparse(call(cusparseSpMM_bufferSize, &bytes), "cusparseSpMM_bufferSize");
      void* work = d.buffer.get<std::byte>(stream, static_cast<Size>(bytes));
      // Whatever analysis cuSPARSE needs is done now, so that none is left for a call that is being captured.
      check_cusparse(call(cusparseSpMM_preprocess, work), "cusparseSpMM_preprocess");
      d.work = work;
    }
    check_cusparse(call(cusparseSpMM, d.work), "cusparseSpMM");
  }

  template <std::floating_point T>
  void sddmm(const Stream& stream, Pattern pattern, Rows<const T> a, Rows<const T> b, T* out,
             SparsePlan& plan) {
    stream.zero(out, pattern.entries);  // cuSPARSE does not promise that a zero beta leaves `out` unread.
    const T one = 1, zero = 0;
    Described& d = plan.describe<T>(Described::Product::sddmm, pattern, out, a, b);
    const auto call = [&](auto function, auto last) {
      return function(handle(stream), CUSPARSE_OPERATION_NON_TRANSPOSE, CUSPARSE_OPERATION_TRANSPOSE, &one,
                      d.by_row.get(), d.by_column.get(), &zero, d.sparse.get(), data_type<T>,
                      CUSPARSE_SDDMM_ALG_DEFAULT, last);
    };
    if (d.work == nullptr) {
      std::size_t bytes = 0;
      check_cusparse(call(cusparseSDDMM_bufferSize, &bytes), "cusparseSDDMM_bufferSize");
      d.work = d.buffer.get<std::byte>(stream, static_cast<Size>(bytes));
    }
    check_cusparse(call(cusparseSDDMM, d.work), "cusparseSDDMM");
  }

 private:
  template <std::floating_point T>
  static void copy_rows(const Stream& stream, Rows<const T> source, Rows<T> target) {
    if (source.stride() == target.cols() && target.stride() == target.cols()) {
      stream.copy(target.data(), source.data(), Size{target.rows()} * target.cols() * sizeof(T));
    } else {
      for_each_row<T>(stream, target.rows(), CopyRows<T>{source, target});
    }
  }

  /// Made on first use, because starting the library takes time and device memory.
  cusparseHandle_t handle(const Stream& stream) {
    if (handle_ == nullptr) {
      cusparseHandle_t created = nullptr;
      check_cusparse(cusparseCreate(&created), "cusparseCreate");
      handle_.reset(created);
    }
    check_cusparse(cusparseSetStream(handle_.get(), stream.get()), "cusparseSetStream");
    return handle_.get();
  }

  Owned<cusparseHandle_t, cusparseDestroy> handle_;
};

}  // namespace drrec::detail::cuda
