#pragma once

#include "drrec/backend/detail/halved_copy.hpp"

namespace drrec::detail {

/// The indices of a `Side`, as kernels take them.
struct SideView {
  Pattern pattern;
  Pattern added;               ///< It has no rows for the plain graph.
  const Index* nodes;          ///< Each row's user or item. Null: the row's own number.
  const Index* edge_of_entry;  ///< Null on the users' side, where a row's edges are consecutive.
  const Index* first_edges;    ///< Of each user.
  const Index* added_item;     ///< Of each user.

  [[nodiscard]] DRREC_HOST_DEVICE Index node(Index row) const { return nodes != nullptr ? nodes[row] : row; }

  /// The node of a later row, for prefetching.
  [[nodiscard]] DRREC_HOST_DEVICE Index node_after(Index row, Index distance) const {
    return node(row + min(pattern.rows - 1 - row, distance));
  }

  /// The user whose slot is this entry of `added`.
  [[nodiscard]] DRREC_HOST_DEVICE Index slot_user(Index row, Index entry) const {
    return edge_of_entry != nullptr ? added.columns[entry] : node(row);
  }
};

/// Each entry's value: the product of whichever factors are given. A slot that is not in use gets 0.
template <std::floating_point T>
struct EntryFactors {
  const T* by_edge = nullptr;
  const T* event_weights = nullptr;
  const T* row_roots = nullptr;  ///< The two are given together, and with any event weights.
  const T* column_roots = nullptr;

  [[nodiscard]] DRREC_HOST_DEVICE T of(Index edge, Index node, Index column) const {
    if (row_roots == nullptr) return by_edge[edge];
    T norm = row_roots[node] * column_roots[column];
    if (event_weights != nullptr) norm *= event_weights[edge];
    return by_edge != nullptr ? by_edge[edge] * norm : norm;
  }
};

template <std::floating_point T>
struct EntryValues {
  SideView side;
  EntryFactors<T> factors;
  T* values;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index row) const {
    const Index node = side.node(row), first = side.pattern.offsets[row];
    const Index *columns = side.pattern.columns + first, *edges = side.edge_of_entry;
    const Index length = side.pattern.length(row), ahead = min(side.pattern.entries - first - length, 48);
    const auto fill = [&](const auto& edge_at) {
      lanes.each_index(length, [&](Index k) {
        if (factors.column_roots != nullptr) lanes.prefetch(factors.column_roots + columns[k + ahead], 1);
        values[first + k] = factors.of(edge_at(k), node, columns[k]);
      });
    };
    if (edges != nullptr) {
      fill([&](Index k) {
        if (factors.by_edge != nullptr) lanes.prefetch(factors.by_edge + edges[first + k + ahead], 1);
        return edges[first + k];
      });
    } else {
      if (factors.by_edge != nullptr)
        lanes.prefetch(factors.by_edge + side.first_edges[side.node_after(row, 8)], 48);
      fill([edge = side.first_edges[node]](Index k) { return edge + k; });
    }
    if (side.added.rows == 0) return;
    lanes.each_index(side.added.length(row), [&](Index k) {
      const Index entry = side.added.offsets[row] + k, user = side.slot_user(row, entry);
      values[side.pattern.entries + entry] =
          side.added_item[user] != no_index
              ? factors.of(side.pattern.entries + user, node, side.added.columns[entry])
              : T(0);
    });
  }
};

/// One block of a bipartite adjacency matrix: the items of each user, or the users of each item. Its rows may
/// be in another order than the nodes, which only changes when each is computed.
template <Backend B, std::floating_point T>
struct Side {
  StoredPattern<B> pattern;
  /// The added edges, once there are any. A user has one slot, and an item the slots that name it.
  StoredPattern<B> added;
  Buffer<Index, B> nodes;          ///< Empty if the rows are in the nodes' order.
  Buffer<Index, B> edge_of_entry;  ///< On the items' side alone.
  /// With `nodes`: each node's row, and the columns of both patterns as rows of the other side.
  Buffer<Index, B> row_of_node, column_rows, added_column_rows;

  [[nodiscard]] Work<T> work(Size cost) const { return {pattern.view().rows, cost, pattern.offsets.data()}; }

  /// y = scale (addend + A x). `values` are in this side's order, and their number tells whether A has the
  /// added edges.
  void multiply(B& backend, const Buffer<T, B>& values, Table<const T> x, Table<T> y,
                Table<const T> addend = {}, T scale = 1) const {
    Pattern entries = pattern.view(),
            more = values.size() > pattern.columns.size() ? added.view() : Pattern{};
    if (x.reordered) {
      entries.columns = column_rows.data();
      more.columns = added_column_rows.data();
    }
    backend.spmm(Spmm<T>{entries, values.data(), x, y, addend, scale, more, nodes.data()}, pattern.plan);
  }

  /// A table of this side's nodes for a chain of products. Halved, it is in the order of the rows, since
  /// writing those all over a large table takes a quarter of a product's time.
  Table<const T> halved(B& backend, HalvedCopy<B, T>& copy, Precision precision, Rows<const T> rows) const {
    return copy.of(backend, precision, rows, nodes.data());
  }
  Table<T> room(HalvedCopy<B, T>& copy, Index width) const {
    return copy.room(pattern.view().rows, width, nodes.size() > 0);
  }
};

}  // namespace drrec::detail
