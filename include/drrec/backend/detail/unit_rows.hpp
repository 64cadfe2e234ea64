#pragma once

#include "drrec/backend/concept.hpp"

/// Scaling a vector to unit length, and its gradient, for use inside row functors.
///
///   forward:   y = s x,  s = 1 / |x|
///   backward:  d_x = s (d_y - (y . d_y) y)
namespace drrec::detail {

/// Stores `factor` y and returns s. `y` may be `x`.
template <std::floating_point T>
DRREC_HOST_DEVICE T store_unit(auto lanes, Index width, const T* x, T* y, T factor = 1) {
  const T s = inverse_length(lanes.dot(width, x, x));
  lanes.each(width, [&](auto at) { at.store(y, (s * factor) * at(x)); });
  return s;
}

/// `d_x` may be `d_y`.
template <std::floating_point T>
DRREC_HOST_DEVICE void store_unit_gradient(auto lanes, Index width, T s, const T* y, const T* d_y, T* d_x) {
  const T along = lanes.dot(width, y, d_y);
  lanes.each(width, [&](auto at) { at.store(d_x, s * (at(d_y) - along * at(y))); });
}

template <std::floating_point T>
struct DotRowPairs {
  Rows<const T> a, b;
  T* out;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index i) const {
    lanes.set(out + i, lanes.dot(a.cols(), a.row(i), b.row(i)));
  }
};

template <std::floating_point T>
struct UnitRows {
  Rows<const T> x;
  Rows<T> y;
  T* scales = nullptr;  ///< Gets s for each row, unless null.

  DRREC_HOST_DEVICE void operator()(auto lanes, Index i) const {
    const T s = store_unit<T>(lanes, x.cols(), x.row(i), y.row(i));
    if (scales != nullptr) lanes.set(scales + i, s);
  }
};

/// Turns d_y into d_x in place.
template <std::floating_point T>
struct UnitRowsGradient {
  Rows<const T> y;
  const T* scales;
  Rows<T> gradient;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index i) const {
    store_unit_gradient<T>(lanes, y.cols(), scales[i], y.row(i), gradient.row(i), gradient.row(i));
  }
};

template <std::floating_point T>
struct ScaleRows {
  Rows<const T> source;
  T factor;
  Rows<T> target;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index i) const {
    lanes.each(source.cols(), [&](auto at) { at.store(target.row(i), factor * at(source.row(i))); });
  }
};

}  // namespace drrec::detail
