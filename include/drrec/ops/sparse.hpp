#pragma once

#include <numeric>
#include <vector>

#include "drrec/backend/detail/softmax.hpp"
#include "drrec/ops/detail/checks.hpp"

namespace drrec::detail {

template <std::floating_point T>
struct SoftmaxOfEntries {
  const Index* offsets;
  T* values;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index row) const {
    softmax(lanes, offsets[row + 1] - offsets[row], values + offsets[row]);
  }
};

template <std::floating_point T>
struct SoftmaxOfEntriesGradient {
  const Index* offsets;
  const T* shares;
  T* gradient;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index row) const {
    softmax_gradient(lanes, offsets[row + 1] - offsets[row], shares + offsets[row], gradient + offsets[row]);
  }
};

}  // namespace drrec::detail

namespace drrec::ops {

/// A sparse matrix A in the memory of back end B. Its pattern is fixed, and its values may change between
/// products. They are in the order of the `Csr`'s entries, and entries that repeat a column add up.
template <Backend B, std::floating_point T = float>
class SparseMatrix {
 public:
  using In = MatrixOn<const T, B>;  ///< A dense matrix that a product reads.
  using Out = MatrixOn<T, B>;       ///< A dense matrix that a product writes. It must not overlap the inputs.

  /// Every value is 1.
  SparseMatrix(B& backend, const Csr& pattern)
      : backend_(&backend), by_row_(backend, pattern), values_(backend, pattern.entries(), T(1)) {
    std::vector<Index> rows, entries(pattern.entries());
    std::iota(entries.begin(), entries.end(), 0);
    const Csr by_column = Csr::from_pairs(pattern.cols(), pattern.entries(), pattern.columns(), entries);
    for (Index row = 0; row < pattern.rows(); ++row) rows.insert(rows.end(), pattern.row(row).size(), row);
    by_column_ = {backend, Csr::from_pairs(pattern.cols(), pattern.rows(), pattern.columns(), rows)};
    entries_by_column_ = {backend, by_column.columns()};
  }

  /// Copies `values`, one for each entry, from the host.
  SparseMatrix(B& backend, const Csr& pattern, Span<const T> values) : SparseMatrix(backend, pattern) {
    detail::require_size("SparseMatrix: values", values, entries());
    backend.copy(values_.data(), values.data(), values.size() * sizeof(T));
    backend.synchronize();
  }

  /// The height of A, which is that of `multiply`'s y.
  [[nodiscard]] Index rows() const { return by_row_.view().rows; }

  /// The width of A, which is the height of `multiply`'s x.
  [[nodiscard]] Index cols() const { return by_row_.cols; }

  /// The number of stored values, including those that repeat a column.
  [[nodiscard]] Index entries() const { return by_row_.view().entries; }

  /// One value for each entry. Write to them to change A for later products.
  [[nodiscard]] SpanOn<T, B> values() { return values_; }

  /// The same, read-only.
  [[nodiscard]] SpanOn<const T, B> values() const { return values_; }

  /// y = A x, or y += A x (SpMM).
  void multiply(In x, Out y, Write write = Write::overwrite) const { spmm(by_row_, values_, x, y, write); }

  /// y = A^T x, or y += A^T x. If x is the gradient of `multiply`'s output, y is the gradient of its input.
  void multiply_transposed(In x, Out y, Write write = Write::overwrite) const {
    values_by_column_.resize(entries());
    backend_->for_each(entries(), detail::GatherValues<T>{values_.data(), entries_by_column_.data(),
                                                          values_by_column_.data()});
    spmm(by_column_, values_by_column_, x, y, write);
  }

  /// Overwrites out[e] with a[row] . b[column] for each entry e (SDDMM). It does not read the values, and
  /// `out` may be `values()`. With a = d_y and b = x, it gives the gradient of `multiply`'s values.
  void sampled_dots(In a, In b, SpanOn<T, B> out) const {
    detail::require_shape("SparseMatrix: a", a, rows(), a.cols());
    detail::require_shape("SparseMatrix: b", b, cols(), a.cols());
    detail::require_size("SparseMatrix: out", out, entries());
    detail::require_apart("SparseMatrix: out", out, a, b);
    backend_->template sddmm<T>(by_row_.view(), a, b, out.data(), by_row_.plan);
  }

  /// Replaces `logits`, which has a value for each entry, with its softmax over each row. In a graph, this is
  /// the edge softmax. It may be `values()`.
  void softmax_rows(SpanOn<T, B> logits) const {
    detail::require_size("SparseMatrix: logits", logits, entries());
    backend_->for_each_row(each_row(), detail::SoftmaxOfEntries<T>{by_row_.offsets.data(), logits.data()});
  }

  /// Turns `gradient` from that of the `shares`, which `softmax_rows` wrote, into that of the logits.
  void softmax_rows_backward(SpanOn<const T, B> shares, SpanOn<T, B> gradient) const {
    detail::require_size("SparseMatrix: shares", shares, entries());
    detail::require_size("SparseMatrix: gradient", gradient, entries());
    detail::require_apart("SparseMatrix: gradient", gradient, shares);
    backend_->for_each_row(each_row(), detail::SoftmaxOfEntriesGradient<T>{by_row_.offsets.data(),
                                                                           shares.data(), gradient.data()});
  }

 private:
  [[nodiscard]] detail::Work<T> each_row() const { return {rows(), 4, by_row_.offsets.data()}; }

  void spmm(const detail::StoredPattern<B>& stored, SpanOn<const T, B> weights, In x, Out y,
            Write write) const {
    const detail::Pattern pattern = stored.view();
    detail::require_shape("SparseMatrix: x", x, pattern.cols, x.cols());
    detail::require_shape("SparseMatrix: y", y, pattern.rows, x.cols());
    detail::require_apart("SparseMatrix: y", y, x, values());
    backend_->spmm(detail::Spmm<T>{pattern, weights.data(), x, y, write == Write::add ? In(y) : In()},
                   stored.plan);
  }

  B* backend_;
  detail::StoredPattern<B> by_row_, by_column_;
  Buffer<Index, B> entries_by_column_;
  Buffer<T, B> values_;
  mutable Buffer<T, B> values_by_column_;
};

}  // namespace drrec::ops
