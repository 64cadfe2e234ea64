#pragma once

#include <type_traits>
#include <vector>

#include "drrec/backend/buffer.hpp"
#include "drrec/core/weighted_csr.hpp"
#include "drrec/graph/detail/adjacency_kernels.hpp"
#include "drrec/graph/detail/side.hpp"
#include "drrec/graph/views.hpp"

namespace drrec {
namespace detail {

/// The internal representation of a graph, which the components read.
template <Backend B, std::floating_point T>
struct GraphData {
  struct Layout {
    Side<B, T> by_user;
    Side<B, T> by_item;
    Buffer<T, B> inverse_roots;  ///< 1 / sqrt(degree) of each user, then each item.
  };

  Layout plain;
  Layout grown;           ///< With a slot for each user, from the first added edges on.
  StoredPattern<B> seen;  ///< Each user's items in ascending order.
  Buffer<Index, B> user_of_edge;
  Buffer<Index, B> added_item;
  std::vector<Index> item_degrees;

  /// Both are empty without event weights. The first has a mean of 1 over the edges, and then holds each
  /// user's mean, for their added edge. The second has each item's total.
  Buffer<T, B> event_weights;
  std::vector<float> item_weights;

  Size rounds = 0;  ///< How often edges have been added.
};

}  // namespace detail

/// The bipartite graph of users and items, as D^-1/2 A D^-1/2. It owns its indices.
///
/// Edge e is entry e of the `Csr` that it was built from, not counting repeats of a pair. Once edges have
/// been added, edge `edges() + u` is user u's added edge. So an array of `edges()` weights describes the
/// original, or "plain", graph, and one of `edges() + users()` the "grown" graph, which includes the added
/// edges.
///
/// With event weights, A holds those and D their sums. The weights of a repeated pair add up, and all are
/// scaled to a mean of 1. The edge weights, the losses and folding in take them from the graph.
template <Backend B, std::floating_point T = float>
class NormalizedAdjacency {
  using Data = detail::GraphData<B, T>;
  using Layout = typename Data::Layout;

 public:
  NormalizedAdjacency(B& backend, const Csr& interactions)
      : NormalizedAdjacency(backend, WeightedCsr{interactions, {}}) {}

  NormalizedAdjacency(B& backend, WeightedCsr interactions)
      : backend_(&backend), users_(interactions.events.rows()), items_(interactions.events.cols()) {
    const Csr distinct = interactions.events.without_repeats();
    edges_ = distinct.entries();
    detail::to_index("NormalizedAdjacency: users and items", Size{users_} + items_);
    detail::to_index("NormalizedAdjacency: edges and users", Size{edges_} + users_);
    data_.item_degrees = distinct.column_counts();
    data_.seen = {backend, distinct.as_sets()};
    if (!interactions.weights.empty()) keep_weights(interactions, distinct);

    auto& by_user = data_.plain.by_user;
    auto& by_item = data_.plain.by_item;
    by_user.pattern = {backend, distinct};
    data_.user_of_edge.resize(edges_);
    backend.for_each_row(by_user.work(1),
                         detail::RowOfEntry{by_user.pattern.offsets.data(), data_.user_of_edge.data()});
    shape(by_item, items_, users_, edges_);
    by_item.edge_of_entry.resize(edges_);
    backend.group_by_key(edge_items(), items_, by_item.pattern.offsets.data(), by_item.edge_of_entry.data());
    backend.for_each(edges_,
                     detail::GatherValues<Index>{data_.user_of_edge.data(), by_item.edge_of_entry.data(),
                                                 by_item.pattern.columns.data()});
    normalize(data_.plain, nullptr, nullptr);
  }

  [[nodiscard]] Index users() const { return users_; }
  [[nodiscard]] Index items() const { return items_; }
  [[nodiscard]] Index nodes() const { return users_ + items_; }
  [[nodiscard]] Index edges() const { return edges_; }

  /// The two ends of each edge of the plain graph.
  [[nodiscard]] SpanOn<const Index, B> edge_users() const { return data_.user_of_edge; }
  [[nodiscard]] SpanOn<const Index, B> edge_items() const { return data_.plain.by_user.pattern.columns; }

  /// The event weight of each edge of the plain graph. Empty if the graph has none.
  [[nodiscard]] SpanOn<const T, B> event_weights() const {
    return data_.event_weights.view().subspan(0, data_.item_weights.empty() ? 0 : edges_);
  }

  /// Each user's added item, or `no_index`. Empty until `set_added_edges`.
  [[nodiscard]] SpanOn<const Index, B> added_items() const { return data_.added_item; }

  /// The number of edge weights that the graph now needs, including those of any added edges.
  [[nodiscard]] Index weight_count() const { return edges_ + static_cast<Index>(data_.added_item.size()); }

  /// Gives each user an edge to `item_of_user[u]`, or none for `no_index`, replacing the edges that the
  /// previous call added. The grown graph is normalised with its own degrees. Only the first call allocates.
  void set_added_edges(SpanOn<const Index, B> item_of_user) {
    detail::require_size("set_added_edges: item_of_user", item_of_user, users_);
    detail::require_indices("set_added_edges: item_of_user", item_of_user, no_index, items_);
    if (users_ == 0 || items_ == 0) return;
    ++data_.rounds;
    data_.added_item.resize(users_);
    if (item_of_user.data() != data_.added_item.data()) {
      backend_->copy(data_.added_item.data(), item_of_user.data(), users_ * sizeof(Index));
    }
    added_offsets_.resize(Size{items_} + 1);
    added_users_.resize(users_);
    backend_->group_by_key(added_items(), items_, added_offsets_.data(), added_users_.data());
    grow(data_.plain.by_user, data_.grown.by_user, nullptr);
    grow(data_.plain.by_item, data_.grown.by_item, added_offsets_.data());
    normalize(data_.grown, data_.added_item.data(), added_offsets_.data());
  }

  /// For use by the components. This is not public API.
  [[nodiscard]] const Data& data() const { return data_; }

 private:
  DRREC_COLD void keep_weights(WeightedCsr given, const Csr& distinct) {
    detail::require_weights("NormalizedAdjacency: weights", given.weights, given.events.entries());
    const std::vector<float> weights =
        detail::with_mean_one(detail::merged_repeats(given.events, given.weights, 1));
    data_.item_weights = detail::column_weights({distinct, weights});
    std::vector<T> all(weights.begin(), weights.end());
    for (Index user = 0; user < users_; ++user) {
      const auto first = weights.begin() + distinct.offsets()[user];
      const Size count = distinct.row(user).size();
      all.push_back(count > 0 ? static_cast<T>(std::accumulate(first, first + count, 0.0) / count) : T(1));
    }
    data_.event_weights = {*backend_, all};
  }

  /// Replaces the norms of the unweighted graph, which tell the entries that are in use, with weighted ones.
  DRREC_COLD void weigh(Layout& layout) {
    weighted_roots_.resize(nodes());
    T *user_roots = weighted_roots_.data(), *item_roots = user_roots + users_;
    const auto sum = [&](detail::Side<B, T>& side, T* roots) {
      side.arrange(*backend_, data_.event_weights.data(), entry_weights_);
      backend_->for_each_row(
          side.work(2),
          detail::WeightedRoots<T>{side.pattern.view(), entry_weights_.data(), side.norms.data(), roots});
    };
    const auto scale = [&](detail::Side<B, T>& side, const T* row_roots, const T* column_roots) {
      backend_->for_each_row(side.work(2), detail::ScaleEntries<T>{side.pattern.view(), row_roots,
                                                                   column_roots, side.norms.data()});
    };
    sum(layout.by_user, user_roots);
    sum(layout.by_item, item_roots);
    scale(layout.by_user, user_roots, item_roots);
    scale(layout.by_item, item_roots, user_roots);
  }

  static void shape(detail::Side<B, T>& side, Index rows, Index cols, Index entries) {
    side.pattern.cols = cols;
    side.pattern.offsets.resize(Size{rows} + 1);
    side.pattern.columns.resize(entries);
  }

  void grow(const detail::Side<B, T>& plain, detail::Side<B, T>& grown, const Index* added_offsets) {
    const detail::Pattern rows = plain.pattern.view();
    shape(grown, rows.rows, rows.cols, edges_ + users_);
    grown.slot_per_row = added_offsets == nullptr;
    if (!grown.slot_per_row) grown.edge_of_entry.resize(edges_ + users_);
    backend_->for_each_row(plain.work(2),
                           detail::GrowRows{rows, plain.edge_of_entry.data(), grown.edge_of_entry.data(),
                                            added_offsets, added_users_.data(), data_.added_item.data(),
                                            grown.pattern.offsets.data(), grown.pattern.columns.data()});
    grown.pattern.plan.reset();
  }

  void normalize(Layout& layout, const Index* added_item, const Index* added_offsets) {
    layout.inverse_roots.resize(nodes());
    T* user_roots = layout.inverse_roots.data();
    T* item_roots = user_roots + users_;
    using Roots = detail::InverseRootDegrees<T>;
    backend_->for_each(users_, Roots{data_.plain.by_user.pattern.offsets.data(), user_roots, added_item});
    backend_->for_each(items_,
                       Roots{data_.plain.by_item.pattern.offsets.data(), item_roots, nullptr, added_offsets});
    const auto fill = [&](detail::Side<B, T>& side, const T* row_roots, const T* column_roots) {
      side.norms.resize(side.pattern.columns.size());
      backend_->for_each_row(
          side.work(2), detail::EntryNorms<T>{side.pattern.view(), row_roots, column_roots, side.norms.data(),
                                              side.edge_of_entry.data(), edges_, added_item});
    };
    fill(layout.by_user, user_roots, item_roots);
    fill(layout.by_item, item_roots, user_roots);
    if (data_.event_weights.size() > 0) weigh(layout);
  }

  B* backend_;
  Index users_;
  Index items_;
  Index edges_ = 0;
  Data data_;
  Buffer<Index, B> added_offsets_;
  Buffer<Index, B> added_users_;
  Buffer<T, B> weighted_roots_, entry_weights_;
};

namespace detail {

/// The plain or the grown graph, whichever these weights describe.
template <Backend B, std::floating_point T, Element U>
const typename GraphData<B, T>::Layout& layout_of(const NormalizedAdjacency<B, T>& graph, const char* name,
                                                  EdgeView<U, B> weights) {
  const Size size = weights.to_users.size();
  require(size == graph.edges() || size == graph.weight_count(), name,
          " must hold the graph's weight_count(), ", graph.weight_count(), " values, not ", size);
  require_size(name, weights.to_items, size);
  if (!std::is_const_v<U> && !weights.symmetric()) require_apart(name, weights.to_users, weights.to_items);
  return size == graph.edges() ? graph.data().plain : graph.data().grown;
}

/// Checks that there is a row of `cols` values for each node, and gives the users' and the items'.
template <Backend B, std::floating_point T, Element U>
Both<Rows<U>> split(const NormalizedAdjacency<B, T>& graph, const char* name, NodeView<U, B> nodes,
                    Index cols) {
  return NodeParts::of(name, nodes, graph.users(), graph.items(), cols);
}

/// Gives `matrix` a row for each node, and splits it.
template <Backend B, std::floating_point T>
Both<Rows<T>> node_rows(const NormalizedAdjacency<B, T>& graph, Matrix<T, B>& matrix, Index cols) {
  matrix.resize(graph.nodes(), cols);
  return split(graph, "", NodeView<T, B>(matrix), cols);
}

}  // namespace detail
}  // namespace drrec
