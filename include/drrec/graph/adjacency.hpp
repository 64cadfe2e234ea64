#pragma once

#include <memory>
#include <type_traits>
#include <vector>

#include "drrec/backend/buffer.hpp"
#include "drrec/backend/detail/reduction.hpp"
#include "drrec/core/weighted_csr.hpp"
#include "drrec/graph/detail/adjacency_kernels.hpp"
#include "drrec/graph/detail/node_order.hpp"
#include "drrec/graph/views.hpp"

namespace drrec {
namespace detail {

/// The internal representation of a graph, which the components read.
template <Backend B, std::floating_point T>
struct GraphData {
  StoredPattern<B> edges;  ///< Each user's items, in the order of the edges.
  StoredPattern<B> seen;   ///< The same in ascending order.
  Side<B, T> by_user;
  Side<B, T> by_item;
  Buffer<Index, B> user_of_edge;
  Buffer<Index, B> added_item;
  Buffer<Index, B> item_offsets;  ///< The running sum of `item_degrees`.
  std::vector<Index> item_degrees;

  /// 1 / sqrt(degree) of each user, then each item. The first counts edges, and the others add up the event
  /// weights of the plain and of the grown graph.
  Buffer<T, B> inverse_roots, plain_roots, grown_roots;

  /// Both are empty without event weights. The first has a mean of 1 over the edges, and then holds each
  /// user's mean, for their added edge. The second has each item's total.
  Buffer<T, B> event_weights;
  std::vector<float> item_weights;

  /// If there are several ranks, the graph has this rank's users and their edges, and all items. The items'
  /// degrees and weights are those of the whole graph.
  Ranks ranks;
  Run all_users, all_edges;

  Size rounds = 0;  ///< How often edges have been added.

  /// Identifies this graph to components that cache values made from it. They hold a copy, so unlike the
  /// graph's address it cannot be reused by another graph.
  std::shared_ptr<const char> identity = std::make_shared<char>();

  [[nodiscard]] Work<T> each_user(Size cost) const { return {edges.view().rows, cost, edges.offsets.data()}; }

  [[nodiscard]] SideView view(const Side<B, T>& side, bool grown) const {
    return {side.pattern.view(),  grown ? side.added.view() : Pattern{},
            side.nodes.data(),    side.edge_of_entry.data(),
            edges.offsets.data(), added_item.data()};
  }

  /// The factors of a normalised entry on the users' side, with any weights.
  [[nodiscard]] EntryFactors<T> norms(bool grown, const T* weights = nullptr) const {
    const T* roots = (grown ? grown_roots : plain_roots).data();
    return {weights, event_weights.data(), roots, roots + edges.view().rows};
  }

  /// Overwrites `values` with those of a side's entries, in its order. `factors` are for the users' side.
  void arrange(B& backend, const Side<B, T>& side, bool grown, EntryFactors<T> factors,
               Buffer<T, B>& values) const {
    values.resize(edges.columns.size() + (grown ? added_item.size() : 0));
    if (&side == &by_item) {
      std::swap(factors.row_roots, factors.column_roots);
      if (!grown && factors.row_roots == nullptr) {
        return backend.for_each(values.size(),
                                GatherValues<T>{factors.by_edge, side.edge_of_entry.data(), values.data()});
      }
    }
    backend.for_each_row(side.work(8), EntryValues<T>{view(side, grown), factors, values.data()});
  }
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
  using Side = detail::Side<B, T>;

 public:
  /// `interactions` has a row of items for each user. It is copied, and a repeated pair is one edge.
  NormalizedAdjacency(B& backend, const Csr& interactions)
      : NormalizedAdjacency(backend, WeightedCsr{interactions, {}}) {}

  /// The same with event weights. Throws unless they are empty, or positive and finite with one for each
  /// entry.
  NormalizedAdjacency(B& backend, WeightedCsr interactions)
      : NormalizedAdjacency(backend, interactions, Ranks()) {}

  /// One rank's part of a graph. This is for `DrGnn`, and is not public API.
  NormalizedAdjacency(B& backend, WeightedCsr interactions, const Ranks& ranks)
      : backend_(&backend), users_(interactions.events.rows()), items_(interactions.events.cols()) {
    const Csr distinct = interactions.events.without_repeats();
    edges_ = distinct.entries();
    data_.ranks = ranks;
    data_.all_users = ranks.run_of(users_);
    data_.all_edges = ranks.run_of(edges_);
    detail::to_index("NormalizedAdjacency: users and items", data_.all_users.total + items_);
    detail::to_index("NormalizedAdjacency: edges and users", data_.all_edges.total + users_);
    data_.item_degrees = ranks.sums(distinct.column_counts());
    std::vector<Index> item_offsets(Size{items_} + 1);
    std::partial_sum(data_.item_degrees.begin(), data_.item_degrees.end(), item_offsets.begin() + 1);
    data_.item_offsets = {backend, item_offsets};
    data_.seen = {backend, distinct.as_sets()};
    data_.edges = {backend, distinct};
    data_.user_of_edge.resize(edges_);
    backend.for_each_row(data_.each_user(1),
                         detail::RowOfEntry{data_.edges.offsets.data(), data_.user_of_edge.data()});
    build_sides(distinct);
    find_roots(false, data_.inverse_roots);
    if (ranks.any(!interactions.weights.empty())) keep_weights(interactions, distinct);
    find_roots(false, data_.plain_roots);
  }

  /// The number of users, including those with no edge.
  [[nodiscard]] Index users() const { return users_; }

  /// The number of items, including those with no edge.
  [[nodiscard]] Index items() const { return items_; }

  /// Users plus items: the rows of a stacked table, in which item i is row `users() + i`.
  [[nodiscard]] Index nodes() const { return users_ + items_; }

  /// The number of distinct pairs of a user and an item. Added edges do not count.
  [[nodiscard]] Index edges() const { return edges_; }

  /// The user of each edge of the plain graph, in ascending order.
  [[nodiscard]] SpanOn<const Index, B> edge_users() const { return data_.user_of_edge; }

  /// The item of each edge of the plain graph, from 0 to `items()` - 1.
  [[nodiscard]] SpanOn<const Index, B> edge_items() const { return data_.edges.columns; }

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
    if (data_.all_users.total == 0 || items_ == 0) return;
    ++data_.rounds;
    data_.added_item.resize(users_);
    if (item_of_user.data() != data_.added_item.data()) {
      backend_->copy(data_.added_item.data(), item_of_user.data(), users_ * sizeof(Index));
    }
    auto &slots = data_.by_user.added, &named = data_.by_item.added;
    shape(slots, users_, items_, users_);
    backend_->for_each(Size{users_} + 1, detail::FillSlots{data_.view(data_.by_user, false),
                                                           slots.offsets.data(), slots.columns.data()});
    shape(named, items_, users_, users_);
    group_by_item(added_items(), added_rows_, named.offsets.data(), named.columns.data());
    find_column_rows(&Side::added, &Side::added_column_rows);
    find_roots(true, data_.grown_roots);
  }

  // The rest serves the components, and is not public API.

  /// Overwrites `counts` with how often each item is named in `named`, over all parts of the graph.
  void count_items(SpanOn<const Index, B> named, Buffer<Index, B>& counts) const {
    counts.resize(items_);
    backend_->count_keys(named, items_, counts.data());
    detail::all_reduce(*backend_, data_.ranks, counts.view());
  }

  /// The first nodes, which a sum over this part of the graph covers. All parts hold the items, and only the
  /// first counts them.
  [[nodiscard]] Index counted_nodes() const { return data_.ranks.leads() ? nodes() : users_; }

  [[nodiscard]] const Data& data() const { return data_; }

 private:
  DRREC_COLD void keep_weights(WeightedCsr given, const Csr& distinct) {
    detail::require_weights("NormalizedAdjacency: weights", given.weights, given.events.entries());
    const std::vector<float> weights =
        detail::with_mean_one(detail::merged_repeats(given.events, given.weights, 1), data_.ranks);
    data_.item_weights = detail::column_weights({distinct, weights}, data_.ranks);
    std::vector<T> all(weights.begin(), weights.end()), degrees;
    for (Index user = 0; user < users_; ++user) {
      const auto first = weights.begin() + distinct.offsets()[user];
      const Size count = distinct.row(user).size();
      const double total = std::accumulate(first, first + count, 0.0);
      all.push_back(count > 0 ? static_cast<T>(total / count) : T(1));
      degrees.push_back(static_cast<T>(total));
    }
    // The ranks' degrees are added up, so one of them has the items' weights and the others 0.
    if (data_.ranks.leads())
      degrees.insert(degrees.end(), data_.item_weights.begin(), data_.item_weights.end());
    degrees.resize(nodes());
    weighted_degrees_ = {*backend_, degrees};
    data_.event_weights = {*backend_, all};
  }

  static void shape(detail::StoredPattern<B>& pattern, Index rows, Index cols, Index entries) {
    pattern.cols = cols;
    pattern.offsets.resize(Size{rows} + 1);
    pattern.columns.resize(entries);
  }

  /// Groups some items by their rows on the items' side. `rows` is work space.
  void group_by_item(SpanOn<const Index, B> items, Buffer<Index, B>& rows, Index* offsets, Index* order) {
    rows.resize(items.size());
    backend_->for_each(items.size(),
                       detail::RowsOfNodes{items.data(), data_.by_item.row_of_node.data(), rows.data()});
    backend_->group_by_key(rows, items_, offsets, order);
  }

  void build_items_side() {
    auto& side = data_.by_item;
    shape(side.pattern, items_, users_, edges_);
    side.pattern.distinct = true;
    side.edge_of_entry.resize(edges_);
    group_by_item(edge_items(), side.pattern.columns, side.pattern.offsets.data(), side.edge_of_entry.data());
    backend_->for_each(edges_,
                       detail::GatherValues<Index>{data_.user_of_edge.data(), side.edge_of_entry.data(),
                                                   side.pattern.columns.data()});
  }

  /// On the host, the sides' rows are put in an order that suits the cache. That cannot pay in a graph with
  /// no more edges than nodes, where a row is hardly ever gathered twice.
  void build_sides(const Csr& distinct) {
    build_items_side();
    if constexpr (std::same_as<typename B::Space, Host>) {
      if (edges_ > nodes()) return reorder_sides(distinct);
    }
    data_.by_user.pattern = {*backend_, distinct};
  }

  void reorder_sides(const Csr& distinct) requires std::same_as<typename B::Space, Host> {
    const auto order = detail::node_order(*backend_, data_.edges, data_.by_item.pattern);
    for (const auto& [side, nodes] :
         {std::pair(&data_.by_user, &order.users), {&data_.by_item, &order.items}}) {
      side->nodes = {*backend_, *nodes};
      side->row_of_node.resize(std::ssize(*nodes));
      for (Index row = 0; row < std::ssize(*nodes); ++row) side->row_of_node.data()[(*nodes)[row]] = row;
    }
    build_items_side();
    detail::StoredPattern<B>& rows = data_.by_user.pattern;
    shape(rows, users_, items_, edges_);
    Index* offsets = rows.offsets.data();
    offsets[0] = 0;
    for (Index row = 0; row < users_; ++row) {
      const Span<const Index> own = distinct.row(order.users[row]);
      std::copy(own.begin(), own.end(), rows.columns.data() + offsets[row]);
      offsets[row + 1] = offsets[row] + static_cast<Index>(own.size());
    }
    find_column_rows(&Side::pattern, &Side::column_rows);
  }

  void find_column_rows(detail::StoredPattern<B> Side::*pattern, Buffer<Index, B> Side::*rows) {
    const auto find = [&](Side& side, const Side& other) {
      if (other.nodes.size() == 0) return;
      const Buffer<Index, B>& columns = (side.*pattern).columns;
      (side.*rows).resize(columns.size());
      backend_->for_each(columns.size(),
                         detail::RowsOfNodes{columns.data(), other.row_of_node.data(), (side.*rows).data()});
    };
    find(data_.by_user, data_.by_item);
    find(data_.by_item, data_.by_user);
  }

  void find_roots(bool grown, Buffer<T, B>& roots) {
    roots.resize(nodes());
    const bool weighted = weighted_degrees_.size() > 0;
    const auto find = [&](const Side& side, Index first, Index count) {
      backend_->for_each(count,
                         detail::NodeDegrees<T>{
                             data_.view(side, grown), weighted ? weighted_degrees_.data() + first : nullptr,
                             weighted ? data_.event_weights.data() + edges_ : nullptr, roots.data() + first});
    };
    find(data_.by_user, 0, users_);
    find(data_.by_item, users_, items_);
    detail::all_reduce(*backend_, data_.ranks, roots.view().subspan(users_, items_));
    backend_->for_each(nodes(), detail::InverseRoots<T>{roots.data()});
  }

  B* backend_;
  Index users_;
  Index items_;
  Index edges_ = 0;
  Data data_;
  Buffer<Index, B> added_rows_;
  Buffer<T, B> weighted_degrees_;
};

namespace detail {

/// Checks the weights, and tells whether they describe the grown graph.
template <Backend B, std::floating_point T, Element U>
bool is_grown(const NormalizedAdjacency<B, T>& graph, const char* name, EdgeView<U, B> weights) {
  const Size size = weights.to_users.size();
  require(size == graph.edges() || size == graph.weight_count(), name,
          " must hold the graph's weight_count(), ", graph.weight_count(), " values, not ", size);
  require_size(name, weights.to_items, size);
  if (!std::is_const_v<U> && !weights.symmetric()) require_apart(name, weights.to_users, weights.to_items);
  return size != graph.edges();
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
