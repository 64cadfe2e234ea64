#pragma once

#include <string>

#include "drrec/nn/parameters.hpp"
#include "drrec/ops/dense.hpp"

namespace drrec {

/// The shape of a `Linear` layer.
struct LinearOptions {
  Index inputs = 64;   ///< The width of x.
  Index outputs = 64;  ///< The width of y.
  bool bias = true;    ///< If false, y = x W, and there is no parameter `name.bias`.
};

namespace detail {

template <std::floating_point T>
struct AddToEachRow {
  const T* addend;
  Rows<T> y;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index i) const {
    lanes.each(y.cols(), [&](auto at) { at.store(y.row(i), at(y.row(i)) + at(addend)); });
  }
};

/// Adds the sum of a matrix's rows to a row, as a product with ones.
template <Backend B, std::floating_point T>
class ColumnTotals {
 public:
  void add(B& backend, MatrixOn<const T, B> rows, MatrixOn<T, B> total) {
    if (ones_.size() < rows.rows()) ones_ = {backend, 2 * Size{rows.rows()}, T(1)};
    ops::multiply(backend, {ones_.data(), 1, rows.rows()}, rows, total, {.write = Write::add});
  }

 private:
  Buffer<T, B> ones_;
};

}  // namespace detail

/// y = x W + b, for each row of x. Its parameters are `name.weights`, inputs x outputs, and `name.bias`.
template <Backend B, std::floating_point T = float>
class Linear {
 public:
  /// Makes Glorot-uniform weights and a bias of 0 in `parameters`, which must outlive it, or shares those
  /// already under `name`.
  Linear(B& backend, Parameters<B, T>& parameters, const std::string& name, LinearOptions options)
      : backend_(&backend) {
    detail::require_count("inputs", options.inputs, 1);
    detail::require_count("outputs", options.outputs, 1);
    weights_ = &parameters.get(name + ".weights", options.inputs, options.outputs);
    if (options.bias) bias_ = &parameters.get(name + ".bias", 1, options.outputs, Start::constant(0));
  }

  /// The width of x, and the number of rows of W.
  [[nodiscard]] Index inputs() const { return weights_->values.rows(); }

  /// The width of y, and the number of columns of W.
  [[nodiscard]] Index outputs() const { return weights_->values.cols(); }

  /// Overwrites `y`.
  void forward(MatrixOn<const T, B> x, MatrixOn<T, B> y) const {
    detail::require_shape("Linear: x", x, x.rows(), inputs());
    detail::require_shape("Linear: y", y, x.rows(), outputs());
    ops::multiply(*backend_, x, weights_->values, y);
    if (bias_ == nullptr) return;
    backend_->for_each_row(detail::Work<T>{y.rows(), y.cols()},
                           detail::AddToEachRow<T>{bias_->values.data(), y});
  }

  /// Adds to the parameters' gradients, for an x that is a constant.
  void backward(MatrixOn<const T, B> x, MatrixOn<const T, B> d_y) {
    detail::require_shape("Linear: x", x, x.rows(), inputs());
    detail::require_shape("Linear: d_y", d_y, x.rows(), outputs());
    ops::multiply(*backend_, x, d_y, weights_->gradient, {.transpose_a = true, .write = ops::Write::add});
    if (bias_ != nullptr) totals_.add(*backend_, d_y, bias_->gradient);
  }

  /// The same, and overwrites or adds to `d_x`. That may be `x`.
  void backward(MatrixOn<const T, B> x, MatrixOn<const T, B> d_y, MatrixOn<T, B> d_x,
                ops::Write write = ops::Write::overwrite) {
    detail::require_shape("Linear: d_x", d_x, x.rows(), inputs());
    backward(x, d_y);
    ops::multiply(*backend_, d_y, weights_->values, d_x, {.transpose_b = true, .write = write});
  }

 private:
  B* backend_;
  Parameter<B, T>* weights_ = nullptr;
  Parameter<B, T>* bias_ = nullptr;
  detail::ColumnTotals<B, T> totals_;
};

}  // namespace drrec
