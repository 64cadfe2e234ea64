#pragma once

#include <type_traits>

#include "drrec/eval/detail/fold_in.hpp"
#include "drrec/graph/adjacency.hpp"

namespace drrec {
/// A vector for each query, from `served`, which has the users' rows above the items'. A user who was in
/// training has their own row, and anyone else a weighted sum over the distinct items of their history.
template <Backend B, std::floating_point T>
Matrix<T, B> query_vectors(B& backend, const NormalizedAdjacency<B, T>& graph,
                           std::type_identity_t<MatrixOn<const T, B>> served, const Queries& queries) {
  detail::require_shape("query_vectors: served", served, graph.nodes(), served.cols());
  return detail::fold_in(backend, graph.data().item_degrees, graph.data().item_weights, served, queries);
}

}  // namespace drrec
