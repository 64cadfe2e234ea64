#pragma once

#include <string>

#include "drrec/nn/linear.hpp"

namespace drrec {

/// The width of a `LayerNorm`, and its guard against a variance of 0.
struct LayerNormOptions {
  Index width = 64;       ///< The number of values in a row.
  double epsilon = 1e-5;  ///< It is added to the variance.
};

namespace detail {

template <std::floating_point T>
struct RowMoments {
  T mean, inverse_deviation;
};

template <std::floating_point T>
DRREC_HOST_DEVICE RowMoments<T> moments_of(auto lanes, Index width, const T* x, T epsilon) {
  const T mean = lanes.sum(width, [&](auto at) { return at(x); }) / static_cast<T>(width);
  const T squares = lanes.sum(width, [&](auto at) { return (at(x) - mean) * (at(x) - mean); });
  return {mean, 1 / sqrt(squares / static_cast<T>(width) + epsilon)};
}

template <std::floating_point T>
struct NormalizeLayer {
  Rows<const T> x;
  const T* gain;
  const T* bias;
  T epsilon;
  Rows<T> y;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index i) const {
    const RowMoments<T> m = moments_of(lanes, x.cols(), x.row(i), epsilon);
    lanes.each(x.cols(), [&](auto at) {
      at.store(y.row(i), (at(x.row(i)) - m.mean) * m.inverse_deviation * at(gain) + at(bias));
    });
  }
};

template <std::floating_point T>
struct LayerNormGradient {
  Rows<const T> x, d_y;
  const T* gain;
  T epsilon;
  Write write;
  Rows<T> d_x;
  Rows<T> d_gains;  ///< Each row's term of the gain's gradient.

  DRREC_HOST_DEVICE void operator()(auto lanes, Index i) const {
    const Index width = x.cols();
    const RowMoments<T> m = moments_of(lanes, width, x.row(i), epsilon);
    const auto normalized = [&](auto at) { return (at(x.row(i)) - m.mean) * m.inverse_deviation; };
    lanes.each(width, [&](auto at) { at.store(d_gains.row(i), at(d_y.row(i)) * normalized(at)); });
    const T mean = lanes.dot(width, d_y.row(i), gain) / static_cast<T>(width);
    const T along = lanes.dot(width, d_gains.row(i), gain) / static_cast<T>(width);
    lanes.each(width, [&](auto at) {
      const auto slope = (at(d_y.row(i)) * at(gain) - mean - along * normalized(at)) * m.inverse_deviation;
      at.store(d_x.row(i), write == Write::add ? at(d_x.row(i)) + slope : slope);
    });
  }
};

}  // namespace detail

/// y = gain (x - mean) / sqrt(variance + epsilon) + bias, with the mean and the variance of each row of x
/// (Ba et al., 2016). Its parameters are `name.gain` and `name.bias`.
template <Backend B, std::floating_point T = float>
class LayerNorm {
 public:
  /// Makes a gain of 1 and a bias of 0 in `parameters`, which must outlive it, or shares those already under
  /// `name`.
  LayerNorm(B& backend, Parameters<B, T>& parameters, const std::string& name, LayerNormOptions options)
      : backend_(&backend), epsilon_(static_cast<T>(options.epsilon)) {
    detail::require_count("width", options.width, 1);
    detail::require_positive("epsilon", options.epsilon);
    gain_ = &parameters.get(name + ".gain", 1, options.width, Start::constant(1));
    bias_ = &parameters.get(name + ".bias", 1, options.width, Start::constant(0));
  }

  /// Overwrites `y`, which may be `x`.
  void forward(MatrixOn<const T, B> x, MatrixOn<T, B> y) const {
    detail::require_shape("LayerNorm: y", y, y.rows(), gain_->values.cols());
    detail::require_alike("LayerNorm: x", x, y);
    backend_->for_each_row(
        detail::Work<T>{x.rows(), 3 * Size{x.cols()}},
        detail::NormalizeLayer<T>{x, gain_->values.data(), bias_->values.data(), epsilon_, y});
  }

  /// Adds to the parameters' gradients, and overwrites or adds to `d_x`. That may be `d_y`.
  void backward(MatrixOn<const T, B> x, MatrixOn<const T, B> d_y, MatrixOn<T, B> d_x,
                ops::Write write = ops::Write::overwrite) {
    detail::require_shape("LayerNorm: d_x", d_x, d_x.rows(), gain_->values.cols());
    detail::require_alike("LayerNorm: x", x, d_x);
    detail::require_alike("LayerNorm: d_y", d_y, d_x);
    d_gains_.resize(x.rows(), x.cols());
    totals_.add(*backend_, d_y, bias_->gradient);
    backend_->for_each_row(
        detail::Work<T>{x.rows(), 6 * Size{x.cols()}},
        detail::LayerNormGradient<T>{x, d_y, gain_->values.data(), epsilon_, write, d_x, d_gains_});
    totals_.add(*backend_, d_gains_, gain_->gradient);
  }

 private:
  B* backend_;
  T epsilon_;
  Parameter<B, T>* gain_ = nullptr;
  Parameter<B, T>* bias_ = nullptr;
  Matrix<T, B> d_gains_;
  detail::ColumnTotals<B, T> totals_;
};

}  // namespace drrec
