#pragma once

#include <cmath>
#include <type_traits>
#include <vector>

#include "drrec/core/queries.hpp"
#include "drrec/graph/adjacency.hpp"

namespace drrec {
namespace detail {

/// The share of an item's served vector in that of a user who was not in training. This is the whole rule.
inline double fold_in_weight(double weight, double history_weight, double item_degree) {
  return weight / std::sqrt(history_weight * max(item_degree, 1.0));
}

/// `query_vectors`, for a graph of which only the items' degrees are left, and their total event weights if
/// it had any.
template <Backend B, std::floating_point T>
Matrix<T, B> fold_in(B& backend, Span<const Index> item_degrees, Span<const float> item_weights,
                     MatrixOn<const T, B> served, const Queries& queries) {
  const auto items = static_cast<Index>(item_degrees.size());
  const Index users = served.rows() - items;
  require_queries(queries, items);
  require_indices("Queries: users", Span<const Index>(queries.users), no_index, users);
  const Csr histories = queries.histories.as_sets();
  Csr mixture(served.rows());
  std::vector<Index> nodes;
  std::vector<T> weights;
  std::vector<double> own;
  for (Index q = 0; q < queries.size(); ++q) {
    nodes.clear();
    if (queries.users[q] != no_index) {
      nodes.push_back(queries.users[q]);
      weights.push_back(1);
    } else {
      const Span<const Index> distinct = histories.row(q);
      own.assign(distinct.size(), queries.weights.empty() ? 1 : 0);
      for (Index e = queries.histories.offsets()[q];
           !queries.weights.empty() && e < queries.histories.offsets()[q + 1]; ++e) {
        const Index* at = std::lower_bound(distinct.begin(), distinct.end(), queries.histories.columns()[e]);
        own[at - distinct.begin()] += queries.weights[e];
      }
      const double total = std::accumulate(own.begin(), own.end(), 0.0);
      for (Size n = 0; n < distinct.size(); ++n) {
        const Index item = distinct[n];
        const double degree = item_weights.empty() ? 1.0 * item_degrees[item] : item_weights[item];
        nodes.push_back(users + item);
        weights.push_back(static_cast<T>(fold_in_weight(own[n], total, degree)));
      }
    }
    mixture.push_row(nodes);
  }
  const StoredPattern<B> pattern(backend, mixture);
  const Buffer<T, B> values(backend, weights);
  Matrix<T, B> vectors;
  vectors.resize(queries.size(), served.cols());
  backend.spmm(Spmm<T>{pattern.view(), values.data(), served, vectors.view()}, pattern.plan);
  backend.synchronize();  // Before the pattern is freed.
  return vectors;
}

}  // namespace detail

/// A vector for each query, from `served`, which has the users' rows above the items'. A user who was in
/// training has their own row, and anyone else a weighted sum over the distinct items of their history.
template <Backend B, std::floating_point T>
Matrix<T, B> query_vectors(B& backend, const NormalizedAdjacency<B, T>& graph,
                           std::type_identity_t<MatrixOn<const T, B>> served, const Queries& queries) {
  detail::require_shape("query_vectors: served", served, graph.nodes(), served.cols());
  return detail::fold_in(backend, graph.data().item_degrees, graph.data().item_weights, served, queries);
}

}  // namespace drrec
