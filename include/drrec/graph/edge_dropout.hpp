#pragma once

#include <cstdint>

#include "drrec/core/detail/random.hpp"
#include "drrec/graph/adjacency.hpp"

namespace drrec {

/// Which edges `EdgeDropout` drops.
struct EdgeDropoutOptions {
  double rate = 0.1;       ///< The probability that an edge is dropped, in both directions at once.
  std::uint64_t seed = 1;  ///< The dropped edges depend on this and the step.
};

namespace detail {

struct DropEdges {
  Random random;
  double rate;
  const Index* edge_items;
  Index* kept_items;
  DRREC_HOST_DEVICE void operator()(Size e) const {
    kept_items[e] = random.uniform(e) < rate ? no_index : edge_items[e];
  }
};

/// The root of a node's degree over the number of edges that it keeps.
template <std::floating_point T>
struct DegreeRatios {
  const Index* offsets;
  const Index* kept;
  T* ratios;
  DRREC_HOST_DEVICE void operator()(Size node) const {
    ratios[node] =
        sqrt(static_cast<T>(offsets[node + 1] - offsets[node]) / static_cast<T>(max(kept[node], 1)));
  }
};

template <std::floating_point T>
struct SubgraphWeights {
  const Index* offsets;
  const Index* kept_items;
  const T* item_ratios;
  T* weights;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index user) const {
    const Index first = offsets[user], degree = offsets[user + 1] - first;
    T* own = weights + first;
    lanes.each_index(degree, [&](Index k) { own[k] = static_cast<T>(kept_items[first + k] != no_index); });
    const T kept = lanes.sum(degree, [&](auto at) { return at(own); });
    const T ratio = sqrt(static_cast<T>(degree) / max(kept, T(1)));
    lanes.each_index(degree, [&](Index k) { own[k] *= ratio * item_ratios[max(kept_items[first + k], 0)]; });
  }
};

}  // namespace detail

/// A random subgraph, as edge weights for `Propagation`. A dropped edge gets 0, and the others what
/// normalises the subgraph by its own degrees. With event weights, a degree shrinks by the share of its edges
/// that are dropped.
template <Backend B, std::floating_point T = float>
class EdgeDropout {
 public:
  /// Throws `OptionError` unless `rate` is in [0, 1).
  explicit EdgeDropout(B& backend, EdgeDropoutOptions options = {}) : backend_(&backend), options_(options) {
    detail::require_fraction("rate", options.rate);
  }

  /// Overwrites a weight for each edge of the plain graph. They do not depend on the table, so the backward
  /// pass is `Propagation`'s.
  void forward(const NormalizedAdjacency<B, T>& graph, Size step, SpanOn<T, B> weights) {
    detail::require_size("EdgeDropout: weights", weights, graph.edges());
    kept_items_.resize(graph.edges());
    counts_.resize(graph.items());
    ratios_.resize(graph.items());
    const auto& data = graph.data();
    backend_->for_each(graph.edges(), detail::DropEdges{{options_.seed, detail::Purpose::edge_dropout, step},
                                                        options_.rate,
                                                        graph.edge_items().data(),
                                                        kept_items_.data()});
    backend_->count_keys(kept_items_, graph.items(), counts_.data());
    backend_->for_each(graph.items(),
                       detail::DegreeRatios<T>{data.item_offsets.data(), counts_.data(), ratios_.data()});
    backend_->for_each_row(data.each_user(8),
                           detail::SubgraphWeights<T>{data.edges.offsets.data(), kept_items_.data(),
                                                      ratios_.data(), weights.data()});
  }

 private:
  B* backend_;
  EdgeDropoutOptions options_;
  Buffer<Index, B> kept_items_, counts_;
  Buffer<T, B> ratios_;
};

}  // namespace drrec
