#pragma once

#include "drrec/backend/detail/softmax.hpp"
#include "drrec/backend/detail/unit_rows.hpp"

/// The row functors of `SampledSoftmaxLoss`.
namespace drrec::detail {

/// The vectors of a batch lie in one matrix: the queries', then the targets', then the negatives'.
template <std::floating_point T>
struct SoftmaxVectors {
  Index query_rows;
  Index queries;
  const Index* targets;
  const Index* negatives;
  Rows<T> vectors;
  T* scales;  ///< Null for the dot product.

  [[nodiscard]] DRREC_HOST_DEVICE Index item(Index row) const {
    return row < query_rows + queries ? targets[row - query_rows] : negatives[row - query_rows - queries];
  }
};

template <std::floating_point T>
struct GatherSoftmaxVectors {
  SoftmaxVectors<T> batch;
  Rows<const T> queries;
  Rows<const T> table;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index row) const {
    const Index coming = row + min(batch.vectors.rows() - 1 - row, 8);
    if (coming >= batch.query_rows) lanes.prefetch(table.row(batch.item(coming)), table.cols());
    const T* source = row < batch.query_rows ? queries.row(row) : table.row(batch.item(row));
    T* target = batch.vectors.row(row);
    if (batch.scales != nullptr) {
      lanes.set(batch.scales + row, store_unit<T>(lanes, table.cols(), source, target));
    } else {
      lanes.each(table.cols(), [&](auto at) { at.store(target, at(source)); });
    }
  }
};

/// Turns a query's scores into their gradients, and starts the gradients of the query and its target.
template <std::floating_point T>
struct SoftmaxOfQuery {
  SoftmaxVectors<T> batch;
  const T* weights;
  T inverse_tau;
  T beta;
  Rows<T> scores;
  Rows<T> best, best_logits;  ///< Only for several vectors to a query.
  Rows<T> tilts;              ///< Only for hard negatives.
  T* terms;
  T* losses;
  Rows<T> d_queries;
  Rows<T> d_targets;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index s) const {
    const Index count = scores.cols(), width = d_queries.cols(), wanted = batch.targets[s];
    const Index each = batch.query_rows / batch.queries, first = s * each;
    const T* target = batch.vectors.row(batch.query_rows + s);
    Index chosen = first;
    T positive = lanes.dot(width, batch.vectors.row(first), target);
    for (Index row = first + 1; row < first + each; ++row) {
      const T score = lanes.dot(width, batch.vectors.row(row), target);
      chosen = score > positive ? row : chosen;
      positive = max(positive, score);
    }
    const T scale = inverse_tau;
    positive *= scale;

    const T* raw = each > 1 ? take_best(lanes, s, each) : scores.row(s);
    T* logits = each > 1 ? best_logits.row(s) : scores.row(s);
    const Index* negatives = batch.negatives;
    lanes.each_index(count, [=](Index k) {
      const T logit = raw[k] * scale;
      logits[k] = negatives[k] == wanted ? -infinity<T> : logit;
    });
    const T hardest = peak_of<T>(lanes, count, logits), peak = max(positive, hardest);
    const T rivals = beta > 0 && hardest > -infinity<T> ? tilt(lanes, logits, tilts.row(s), hardest, peak)
                                                        : exponentiate(lanes, count, logits, peak);
    const T total = rivals + exp(positive - peak), loss = peak - positive + log(total);
    const T weight = (weights != nullptr ? weights[s] : T(1)) / static_cast<T>(batch.queries);
    lanes.set(losses + s, loss);
    lanes.set(terms + s, weight * loss);
    const T slope = weight * scale / total, d_positive = -slope * rivals;
    rescale(lanes, count, logits, slope);
    if (each > 1) route(lanes, s, each);
    lanes.each(width, [&](auto at) {
      for (Index row = first; row < first + each; ++row)
        at.store(d_queries.row(row), row == chosen ? d_positive * at(target) : at.zero());
      at.store(d_targets.row(s), d_positive * at(batch.vectors.row(chosen)));
    });
  }

  DRREC_HOST_DEVICE const T* take_best(auto lanes, Index s, Index each) const {
    lanes.each(scores.cols(), [&](auto at) {
      auto largest = at(scores.row(s * each));
      for (Index k = 1; k < each; ++k) largest = max(largest, at(scores.row(s * each + k)));
      at.store(best.row(s), largest);
    });
    return best.row(s);
  }

  /// Gives each negative's gradient to the first of the query's vectors that had the best score.
  DRREC_HOST_DEVICE void route(auto lanes, Index s, Index each) const {
    lanes.each(scores.cols(), [&](auto at) {
      auto left = at(best_logits.row(s));
      for (Index k = 0; k < each; ++k) {
        T* own = scores.row(s * each + k);
        const auto taken = if_positive(at(best.row(s)) - at(own), at.zero(), left);
        at.store(own, taken);
        left = left - taken;
      }
    });
  }

  /// As `exponentiate`, for hard negatives. It returns the sum of w exp(logit - peak), where w is
  /// exp(beta logit) over the mean of that, and leaves the sum's derivatives in `logits`.
  DRREC_HOST_DEVICE T tilt(auto lanes, T* logits, T* tilted, T hardest, T peak) const {
    const Index count = scores.cols();
    const T present =
        lanes.sum(count, [&](auto at) {  // A negative that is left out has a logit of -infinity.
          return if_positive(at(logits) + T(1e30), at.zero() + T(1), at.zero());
        });
    const T tilt_total = lanes.sum(count, [&](auto at) {
      const auto power = exp(beta * (at(logits) - hardest));
      at.store(tilted, power);
      return power;
    });
    const T factor = present / tilt_total;
    const T rivals = lanes.sum(count, [&](auto at) {
      const auto term = factor * at(tilted) * exp(at(logits) - peak);
      at.store(logits, term);
      return term;
    });
    const T mean = beta * rivals / tilt_total;
    lanes.each(count, [&](auto at) { at.store(logits, (1 + beta) * at(logits) - mean * at(tilted)); });
    return rivals;
  }
};

template <std::floating_point T>
struct FinishSoftmaxGradient {
  SoftmaxVectors<T> batch;
  Rows<T> d_queries;
  Index* rows;
  Rows<T> d_rows;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index row) const {
    T* d = row < batch.query_rows ? d_queries.row(row) : d_rows.row(row - batch.query_rows);
    if (row >= batch.query_rows) lanes.set(rows + row - batch.query_rows, batch.item(row));
    if (batch.scales == nullptr) return;
    store_unit_gradient<T>(lanes, d_rows.cols(), batch.scales[row], batch.vectors.row(row), d, d);
  }
};

}  // namespace drrec::detail
