#pragma once

#include <algorithm>
#include <cstdint>

#include "drrec/backend/detail/unit_rows.hpp"
#include "drrec/core/detail/random.hpp"
#include "drrec/graph/adjacency.hpp"

namespace drrec {

/// How `EdgeAddition` draws its candidates, which all users share.
struct EdgeAdditionOptions {
  Index candidates = 1000;  ///< Distinct items drawn in a round; all of them if there are fewer.
  std::uint64_t seed = 1;   ///< The candidates depend on this and the round's step.
};

namespace detail {

struct DrawDistinct {
  Random random;
  Index bound;
  Index* drawn;
  DRREC_HOST_DEVICE void operator()(Size k) const {
    drawn[k] = random.permuted(static_cast<Index>(k), bound);
  }
};

template <std::floating_point T>
struct CandidateRows {
  const Index* candidates;
  Rows<const T> items;
  const T* inverse_roots;
  Rows<T> scaled;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index k) const {
    store_unit<T>(lanes, items.cols(), items.row(candidates[k]), scaled.row(k), inverse_roots[candidates[k]]);
  }
};

}  // namespace detail

/// DR-GNN's graph edge addition (GEA). Each user gets one edge, to the unseen candidate v with the largest
/// cos(E_u, E_v) / sqrt(d_v), or none if they have seen every candidate. It replaces the last round's edge.
template <Backend B, std::floating_point T = float>
class EdgeAddition {
 public:
  /// Throws `OptionError` unless `candidates` is at least 1.
  explicit EdgeAddition(B& backend, EdgeAdditionOptions options = {})
      : backend_(&backend), options_(options) {
    detail::require_count("candidates", options.candidates, 1);
  }

  /// Draws the candidates of round `step`, and sets the graph's added edges.
  void add_edges(NormalizedAdjacency<B, T>& graph, NodeView<const T, B> table, Size step) {
    candidates_.resize(std::min(options_.candidates, graph.items()));
    const detail::Random random(options_.seed, detail::Purpose::candidates, step);
    backend_->for_each(candidates_.size(), detail::DrawDistinct{random, graph.items(), candidates_.data()});
    add_edges_among(graph, table, candidates_);
  }

  /// The same with the caller's candidates. A tie goes to the earlier one.
  void add_edges_among(NormalizedAdjacency<B, T>& graph, NodeView<const T, B> table,
                       SpanOn<const Index, B> candidates) {
    const auto rows = detail::split(graph, "EdgeAddition: table", table, table.cols());
    detail::require_indices("EdgeAddition: candidates", candidates, 0, graph.items());
    scaled_.resize(detail::to_index("EdgeAddition: candidates", candidates.size()), table.cols());
    backend_->for_each_row(
        detail::Work<T>{scaled_.rows(), scaled_.cols()},
        detail::CandidateRows<T>{candidates.data(), rows.items,
                                 graph.data().inverse_roots.data() + graph.users(), scaled_});
    chosen_.resize(graph.users(), 1);
    scores_.resize(graph.users(), 1);
    // The norm of a user's vector does not change which candidate wins, so the users' rows are not
    // normalised.
    backend_->top_k(detail::ScoredTopK<T>{rows.users, 1, scaled_, candidates.data(), graph.data().seen.view(),
                                          chosen_, scores_});
    graph.set_added_edges(chosen_.values());
  }

 private:
  B* backend_;
  EdgeAdditionOptions options_;
  Buffer<Index, B> candidates_;
  Matrix<T, B> scaled_, scores_;
  Matrix<Index, B> chosen_;
};

}  // namespace drrec
