#pragma once

#include "drrec/backend/concept.hpp"

/// The row functors of `Segments`. Matrices of weights are tokens x vectors.
namespace drrec::detail {

template <std::floating_point T>
struct PoolSegment {
  const Index* offsets;
  Rows<const T> weights, values;
  Rows<T> vectors;
  Write write;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index row) const {
    const Index segment = row / weights.cols(), k = row % weights.cols();
    const Index first = offsets[segment], last = offsets[segment + 1];
    lanes.each(values.cols(), [&](auto at) {
      auto sum = write == Write::add ? at(vectors.row(row)) : at.zero();
      for (Index t = first; t < last; ++t) sum = sum + weights.row(t)[k] * at(values.row(t));
      at.store(vectors.row(row), sum);
    });
  }
};

template <std::floating_point T>
struct MatchToken {
  const Index* owners;
  Rows<const T> values, vectors;
  Rows<T> weights;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index t) const {
    const Index first = owners[t] * weights.cols();
    for (Index k = 0; k < weights.cols(); ++k)
      lanes.set(weights.row(t) + k, lanes.dot(values.cols(), values.row(t), vectors.row(first + k)));
  }
};

template <std::floating_point T>
struct SpreadToToken {
  const Index* owners;
  Rows<const T> weights, vectors;
  Rows<T> values;
  Write write;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index t) const {
    const Index first = owners[t] * weights.cols();
    lanes.each(values.cols(), [&](auto at) {
      auto sum = write == Write::add ? at(values.row(t)) : at.zero();
      for (Index k = 0; k < weights.cols(); ++k) sum = sum + weights.row(t)[k] * at(vectors.row(first + k));
      at.store(values.row(t), sum);
    });
  }
};

template <std::floating_point T>
struct SegmentSoftmax {
  const Index* offsets;
  Rows<T> weights;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index segment) const {
    const Index first = offsets[segment], last = offsets[segment + 1];
    if (first == last) return;
    lanes.each(weights.cols(), [&](auto at) {
      auto peak = at(weights.row(first)), total = at.zero();
      for (Index t = first + 1; t < last; ++t) peak = max(peak, at(weights.row(t)));
      for (Index t = first; t < last; ++t) total = total + exp(at(weights.row(t)) - peak);
      for (Index t = first; t < last; ++t) at.store(weights.row(t), exp(at(weights.row(t)) - peak) / total);
    });
  }
};

template <std::floating_point T>
struct SegmentSoftmaxGradient {
  const Index* offsets;
  Rows<const T> shares;
  Rows<T> gradient;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index segment) const {
    const Index first = offsets[segment], last = offsets[segment + 1];
    lanes.each(shares.cols(), [&](auto at) {
      auto mean = at.zero();
      for (Index t = first; t < last; ++t) mean = mean + at(shares.row(t)) * at(gradient.row(t));
      for (Index t = first; t < last; ++t)
        at.store(gradient.row(t), at(shares.row(t)) * (at(gradient.row(t)) - mean));
    });
  }
};

}  // namespace drrec::detail
