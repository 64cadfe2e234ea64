#pragma once

#include "drrec/backend/detail/halved_copy.hpp"
#include "drrec/graph/adjacency.hpp"
#include "drrec/graph/detail/dro_kernels.hpp"

namespace drrec {

/// The sets of edges over which the weights are normalised to average 1.
enum class Normalization {
  per_user,  ///< Each user's, with one weight for both directions.
  every_row  ///< Each user's and each item's, as the paper prints it. The directions differ.
};

/// Set `alpha` to this to turn the robust weighting off.
inline constexpr double no_dro = detail::infinity<double>;

/// The constants in the formula of `DroEdgeWeights`, and how it normalises.
struct DroOptions {
  double alpha = 0.04;  ///< The smaller it is, the further the weights move from 1.
  double gamma = 0.1;   ///< The added edges' share, in [0, 1). Unused on the plain graph.
  Normalization normalization = Normalization::per_user;  ///< The grown graph needs `per_user`.
  Precision precision = Precision::full;                  ///< Of `forward`.
};

/// The worst-case edge weights of DR-GNN: they favour the neighbours that are least like the user.
///
///   f(u,v) = exp(-cos(E_u, E_v) / (alpha sqrt(d_u d_v)))
///   w(u,v) = d_u f(u,v) / sum of f(u,v')                                    on the plain graph
///   w(u,v) = d_u q f(u,v) / sum of q^2 f(u,v') (d_u if v' is added, else 1)   on the grown graph
///
/// where q is gamma on the added edge and 1 - gamma on the others, and d are the plain graph's degrees.
/// If the graph has event weights, they are the nominal distribution: in the sums, each f is multiplied by
/// its edge's event weight over the user's mean.
template <Backend B, std::floating_point T = float>
class DroEdgeWeights {
  using Graph = NormalizedAdjacency<B, T>;

 public:
  /// Throws `OptionError` unless `alpha` is positive or `no_dro`, and `gamma` is in [0, 1).
  explicit DroEdgeWeights(B& backend, DroOptions options = {}) : backend_(&backend), options_(options) {
    if (options.alpha != no_dro) detail::require_positive("alpha", options.alpha);
    detail::require_fraction("gamma", options.gamma);
    detail::require_fraction("gamma", static_cast<T>(options.gamma));
  }

  /// Overwrites `weights`, whose size chooses the plain or the grown graph. `every_row` needs two arrays.
  void forward(const Graph& graph, NodeView<const T, B> table, EdgeView<T, B> weights) {
    const auto rows = detail::split(graph, "DroEdgeWeights: table", table, table.cols());
    const detail::UserEdges<T> edges = prepare(graph, rows, weights);
    const auto& data = graph.data();
    T* to_items = weights.to_items.data();
    backend_->for_each_row(
        data.by_user.work(table.cols()),
        detail::UserWeights<T>{edges, data.view(data.by_user, false), rows.users, rows.items,
                               halved_.of(*backend_, options_.precision, rows.items), weights.to_users.data(),
                               every_row() ? to_items : nullptr});
    if (every_row()) {
      normalize_by_item(graph, to_items);
    } else if (!weights.symmetric()) {
      backend_->copy(to_items, weights.to_users.data(), weights.to_users.size() * sizeof(T));
    }
  }

  /// Adds to `d_table`. `weights` are what `forward` gave for this table. DR-GNN itself does not call this.
  void backward(const Graph& graph, NodeView<const T, B> table, EdgeView<const T, B> weights,
                EdgeView<const T, B> d_weights, NodeView<T, B> d_table) {
    const Index width = table.cols();
    const auto rows = detail::split(graph, "DroEdgeWeights: table", table, width);
    const auto d_rows = detail::split(graph, "DroEdgeWeights: d_table", d_table, width);
    detail::require_apart("DroEdgeWeights: d_table", d_rows, rows);
    const bool grown = detail::is_grown(graph, "DroEdgeWeights: weights", weights);
    const auto& data = graph.data();
    const Size count = weights.to_users.size();
    detail::require(count == 0 || (detail::is_grown(graph, "DroEdgeWeights: d_weights", d_weights) == grown &&
                                   d_weights.symmetric() == weights.symmetric()),
                    "DroEdgeWeights: d_weights must have the size and the number of arrays that weights has");
    const detail::UserEdges<T> edges = prepare(graph, rows, weights);
    if (options_.alpha == no_dro) return;

    d_dots_.resize(count);
    if (every_row()) {
      by_item_.resize(count);
      backend_->for_each_row(
          data.by_item.work(8),
          detail::ItemLogitGradient<T>{data.by_item.pattern.view(), data.by_item.edge_of_entry.data(),
                                       weights.to_items.data(), d_weights.to_items.data(), by_item_.data(),
                                       d_dots_.data(), event_weights_by_item(graph)});
    }
    const T* more = every_row() || weights.symmetric() ? nullptr : d_weights.to_items.data();
    backend_->for_each_row(data.each_user(8), detail::UserDotGradient<T>{edges, weights.to_users.data(),
                                                                         d_weights.to_users.data(), more,
                                                                         every_row(), d_dots_.data()});
    const auto pull = detail::node_rows(graph, pull_, width);
    const auto gather = [&](const detail::Side<B, T>& side, auto own, auto others, auto sums, auto d_own) {
      data.arrange(*backend_, side, grown, {d_dots_.data()}, by_item_);
      side.multiply(*backend_, by_item_, others, sums);
      backend_->for_each_row(detail::Work<T>{own.rows(), width},
                             detail::AddPerpendicular<T>{own, sums, d_own});
    };
    gather(data.by_user, rows.users, rows.items, pull.users, d_rows.users);
    gather(data.by_item, rows.items, rows.users, pull.items, d_rows.items);
  }

 private:
  [[nodiscard]] bool every_row() const { return options_.normalization == Normalization::every_row; }

  /// Checks the weights' shape and computes the nodes' scales.
  template <detail::Element U>
  detail::UserEdges<T> prepare(const Graph& graph, detail::Both<detail::Rows<const T>> rows,
                               EdgeView<U, B> weights) {
    const auto& data = graph.data();
    const bool grown = detail::is_grown(graph, "DroEdgeWeights: weights", weights);
    if (every_row()) {
      detail::require(!grown, "DroEdgeWeights: added edges need the per_user normalization");
      detail::require(
          !weights.symmetric() || graph.edges() == 0,
          "DroEdgeWeights: every_row gives each direction its own weights; pass {to_users, to_items}");
    }
    scales_.resize(graph.nodes());
    const auto scale = [&](detail::Rows<const T> part, Index first) {
      backend_->for_each_row(
          detail::Work<T>{part.rows(), part.cols()},
          detail::NodeScales<T>{part, data.inverse_roots.data() + first, scales_.data() + first});
    };
    scale(rows.users, 0);
    scale(rows.items, graph.users());
    return {data.edges.view(),
            grown ? graph.added_items().data() : nullptr,
            static_cast<T>(grown ? options_.gamma : 0),
            static_cast<T>(1 / options_.alpha),
            scales_.data(),
            scales_.data() + graph.users(),
            graph.data().event_weights.data()};
  }

  void normalize_by_item(const Graph& graph, T* logits) {
    using Pass = typename detail::ItemWeights<T>::Pass;
    const auto& data = graph.data();
    const T* nominal = event_weights_by_item(graph);
    by_item_.resize(graph.edges());
    peaks_.resize(graph.items());
    totals_.resize(2 * Size{graph.items()});
    const auto run = [&](Pass pass) {
      backend_->for_each_row(data.by_item.work(8),
                             detail::ItemWeights<T>{pass, data.view(data.by_item, false), by_item_.data(),
                                                    logits, nominal, peaks_.data(), totals_.data()});
    };
    run(Pass::peaks);
    detail::all_reduce(*backend_, data.ranks, peaks_.view(), Ranks::Op::max);
    run(Pass::totals);
    detail::all_reduce(*backend_, data.ranks, totals_.view());
    run(Pass::weights);
  }

  const T* event_weights_by_item(const Graph& graph) {
    if (graph.event_weights().empty()) return nullptr;
    graph.data().arrange(*backend_, graph.data().by_item, false, {graph.event_weights().data()}, nominal_);
    return nominal_.data();
  }

  B* backend_;
  DroOptions options_;
  Buffer<T, B> scales_, by_item_, d_dots_, nominal_, peaks_, totals_;
  Matrix<T, B> pull_;
  detail::HalvedCopy<B, T> halved_;
};

}  // namespace drrec
