#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "drrec/backend/buffer.hpp"
#include "drrec/core/queries.hpp"

namespace drrec::detail {

/// The coefficient of an item's served vector in the vector of a user who was not in training.
inline double fold_in_weight(double weight, double history_weight, double item_degree) {
  return weight / std::sqrt(history_weight * max(item_degree, 1.0));
}

/// The distinct items of a history, in rising order, and the share of each.
struct FoldedHistory {
  std::vector<Index> items;
  std::vector<double> shares;
  double own = 0;  ///< The share of the user's trained vector.
};

/// `weights` and `item_weights` may be empty. A trained vector that stands for `earlier` more items shrinks
/// as the sum of their shares would.
inline FoldedHistory folded_history(Span<const Index> history, Span<const float> weights,
                                    Span<const Index> item_degrees, Span<const float> item_weights,
                                    Size earlier = 0) {
  FoldedHistory folded{{history.begin(), history.end()}, {}};
  auto& [items, shares, own] = folded;
  std::sort(items.begin(), items.end());
  items.erase(std::unique(items.begin(), items.end()), items.end());
  shares.assign(items.size(), weights.empty() ? 1 : 0);
  for (Size e = 0; e < weights.size(); ++e)
    shares[std::lower_bound(items.begin(), items.end(), history[e]) - items.begin()] += weights[e];
  const double total = std::accumulate(shares.begin(), shares.end(), static_cast<double>(earlier));
  own = history.empty() ? 1 : std::sqrt(static_cast<double>(earlier) / total);
  for (std::size_t n = 0; n < items.size(); ++n) {
    const double degree = item_weights.empty() ? 1.0 * item_degrees[items[n]] : item_weights[items[n]];
    shares[n] = fold_in_weight(shares[n], total, degree);
  }
  return folded;
}

/// The items of a query that are new to the model.
inline FoldedHistory folded_query(const Queries& queries, Index query, Span<const Index> item_degrees,
                                  Span<const float> item_weights) {
  const Index first = queries.first_new(query), count = queries.histories.offsets()[query + 1] - first;
  const Span<const float> weights = queries.weights.empty()
                                        ? Span<const float>()
                                        : Span<const float>(queries.weights.data() + first, count);
  return folded_history(queries.histories.columns().subspan(first, count), weights, item_degrees,
                        item_weights, first - queries.histories.offsets()[query]);
}

/// Row q of `target` is the weighted sum of the rows of `source` that row q of `mixture` names.
template <std::floating_point T>
struct MixRows {
  Pattern mixture;
  const T* weights;
  Rows<const T> source;
  Rows<T> target;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index q) const {
    lanes.each(source.cols(), [&](auto at) {
      auto sum = at.zero();
      for (Index e = mixture.offsets[q]; e < mixture.offsets[q + 1]; ++e)
        sum = sum + weights[e] * at(source.row(mixture.columns[e]));
      at.store(target.row(q), sum);
    });
  }
};

/// A vector for each query, from `served`, which has the users' rows above the items'. `item_weights` is
/// empty if the events had no weights.
template <Backend B, std::floating_point T>
DRREC_COLD Matrix<T, B> fold_in(B& backend, Span<const Index> item_degrees, Span<const float> item_weights,
                                MatrixOn<const T, B> served, const Queries& queries) {
  const auto items = static_cast<Index>(item_degrees.size());
  const Index users = served.rows() - items;
  require_queries(queries, items);
  require_indices("Queries: users", Span<const Index>(queries.users), no_index, users);
  Csr mixture(served.rows());
  std::vector<Index> nodes;
  std::vector<T> weights;
  for (Index q = 0; q < queries.size(); ++q) {
    nodes.clear();
    const FoldedHistory folded = folded_query(queries, q, item_degrees, item_weights);
    if (queries.users[q] != no_index) {
      nodes.push_back(queries.users[q]);
      weights.push_back(static_cast<T>(folded.own));
    }
    for (const Index item : folded.items) nodes.push_back(users + item);
    weights.insert(weights.end(), folded.shares.begin(), folded.shares.end());
    mixture.push_row(nodes);
  }
  const StoredPattern<B> pattern(backend, mixture);
  const Buffer<T, B> values(backend, weights);
  Matrix<T, B> vectors;
  vectors.resize(queries.size(), served.cols());
  backend.for_each_row(Work<T>{queries.size(), served.cols(), pattern.offsets.data()},
                       MixRows<T>{pattern.view(), values.data(), served, vectors});
  backend.synchronize();  // Before the pattern is freed.
  return vectors;
}

}  // namespace drrec::detail
