#pragma once

#include <cmath>
#include <vector>

#include "drrec/core/csr.hpp"
#include "drrec/core/ranks.hpp"

namespace drrec {

/// Events with a positive weight each, on the host. It refers to both, and copies neither. With no weights,
/// all are 1.
struct WeightedCsr {
  const Csr& events;          ///< A row of items for each user.
  Span<const float> weights;  ///< One for each entry of `events`, or empty.
};

namespace detail {

inline void require_weights(const char* name, Span<const float> weights, Index events) {
  if (weights.empty()) return;
  require_size(name, weights, events);
  for (const float weight : weights) {
    require(weight > 0 && std::isfinite(weight), name, " must be positive and finite, not ", weight);
  }
}

/// Scales weights to a mean of 1. None falls below a millionth, so that sums of them can be divided by.
inline std::vector<float> with_mean_one(std::vector<float> weights, const Ranks& ranks = {}) {
  const double total = ranks.sum(std::accumulate(weights.begin(), weights.end(), 0.0));
  const double scale = total > 0 ? ranks.sum(static_cast<double>(weights.size())) / total : 0;
  for (float& weight : weights) weight = total > 0 ? std::max(static_cast<float>(weight * scale), 1e-6F) : 1;
  return weights;
}

/// A weight for each entry of `events.without_repeats()`: the largest of the pair's weights, times (their sum
/// over the largest)^repeats. With no weights, each event has 1.
inline std::vector<float> merged_repeats(const Csr& events, Span<const float> weights, double repeats) {
  std::vector<float> largest;
  std::vector<double> sums;
  std::vector<Size> place(events.cols(), no_index);
  for (Index row = 0; row < events.rows(); ++row) {
    const Size first = std::ssize(sums);
    for (Index e = events.offsets()[row]; e < events.offsets()[row + 1]; ++e) {
      Size& at = place[events.columns()[e]];
      if (at < first) {
        at = std::ssize(sums);
        sums.push_back(0);
        largest.push_back(0);
      }
      const float weight = weights.empty() ? 1 : weights[e];
      sums[at] += weight;
      largest[at] = std::max(largest[at], weight);
    }
  }
  for (std::size_t n = 0; repeats != 0 && n < sums.size(); ++n) {
    if (sums[n] > largest[n]) largest[n] *= static_cast<float>(std::pow(sums[n] / largest[n], repeats));
  }
  return largest;
}

/// Each column's total weight.
inline std::vector<float> column_weights(WeightedCsr matrix, const Ranks& ranks = {}) {
  std::vector<double> sums(matrix.events.cols());
  for (Index e = 0; e < matrix.events.entries(); ++e) {
    sums[matrix.events.columns()[e]] += matrix.weights.empty() ? 1 : matrix.weights[e];
  }
  ranks.reduce(sums);
  return {sums.begin(), sums.end()};
}

}  // namespace detail
}  // namespace drrec
