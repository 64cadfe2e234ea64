#pragma once

#include "drrec/ops/elementwise.hpp"
#include "drrec/ops/math.hpp"

namespace drrec {

/// `leaky_relu` has the slope 0.2 below 0.
enum class Activation { relu, leaky_relu, elu, tanh, sigmoid };

namespace detail {

template <Activation Kind, std::floating_point T>
struct Activate {
  DRREC_HOST_DEVICE auto operator()(auto x) const {
    namespace math = ops::math;
    if constexpr (Kind == Activation::relu) {
      return math::if_positive(-x, T(0), x);  // Unlike a maximum, this keeps a NaN on every machine.
    } else if constexpr (Kind == Activation::leaky_relu) {
      return math::if_positive(x, x, T(0.2) * x);
    } else if constexpr (Kind == Activation::elu) {
      return math::if_positive(-x, math::exp(math::min(x, T(0))) - T(1), x);
    } else if constexpr (Kind == Activation::tanh) {
      return math::tanh(x);
    } else {
      return math::sigmoid(x);
    }
  }
};

template <Activation Kind, std::floating_point T>
struct ActivationGradient {
  DRREC_HOST_DEVICE auto operator()(auto y, auto d_y) const {
    if constexpr (Kind == Activation::tanh) {
      return d_y * (T(1) - y * y);
    } else if constexpr (Kind == Activation::sigmoid) {
      return d_y * y * (T(1) - y);
    } else if constexpr (Kind == Activation::elu) {
      return ops::math::if_positive(y, d_y, d_y * (y + T(1)));
    } else {
      return ops::math::if_positive(y, d_y, d_y * (Kind == Activation::relu ? T(0) : T(0.2)));
    }
  }
};

}  // namespace detail

/// Applies an activation to each element of a matrix or an array, in place.
template <Activation Kind, Backend B, ops::Output<B> O>
void activate(B& backend, O&& values) {
  ops::map<ops::Mapping::simd>(backend, detail::Activate<Kind, ops::Scalar<O>>{}, values, values);
}

/// Turns `gradient` from that of `activated`, which `activate` wrote, into that of its input.
template <Activation Kind, Backend B, ops::Output<B> O>
void activate_backward(B& backend, ops::InputLike<O, B> activated, O&& gradient) {
  ops::map<ops::Mapping::simd>(backend, detail::ActivationGradient<Kind, ops::Scalar<O>>{}, gradient,
                               activated, gradient);
}

}  // namespace drrec
