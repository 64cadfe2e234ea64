#pragma once

#include "drrec/backend/concept.hpp"

/// The steps of a softmax over an array, for use inside row functors.
namespace drrec::detail {

template <std::floating_point T>
DRREC_HOST_DEVICE T peak_of(auto lanes, Index count, const T* values) {
  return lanes.largest(count, [&](auto at) { return at(values); });
}

/// values = exp(values - peak). Returns their sum.
template <std::floating_point T>
DRREC_HOST_DEVICE T exponentiate(auto lanes, Index count, T* values, T peak) {
  return lanes.sum(count, [&](auto at) {
    const auto power = exp(at(values) - peak);
    at.store(values, power);
    return power;
  });
}

template <std::floating_point T>
DRREC_HOST_DEVICE void rescale(auto lanes, Index count, T* values, T factor) {
  lanes.each(count, [&](auto at) { at.store(values, factor * at(values)); });
}

/// values = total softmax(values).
template <std::floating_point T>
DRREC_HOST_DEVICE void softmax(auto lanes, Index count, T* values, T total = 1) {
  if (count == 0) return;
  rescale(lanes, count, values, total / exponentiate(lanes, count, values, peak_of<T>(lanes, count, values)));
}

/// Turns the gradient of a softmax's `shares` into that of its logits, in place.
template <std::floating_point T>
DRREC_HOST_DEVICE void softmax_gradient(auto lanes, Index count, const T* shares, T* gradient) {
  const T mean = lanes.dot(count, shares, gradient);
  lanes.each(count, [&](auto at) { at.store(gradient, at(shares) * (at(gradient) - mean)); });
}

}  // namespace drrec::detail
