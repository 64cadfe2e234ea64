#pragma once

#include "drrec/graph/detail/side.hpp"

/// The functors that build the arrays of a `NormalizedAdjacency`, in the back end's own memory.
namespace drrec::detail {

struct RowOfEntry {
  const Index* offsets;
  Index* rows;
  DRREC_HOST_DEVICE void operator()(auto lanes, Index row) const {
    const Index first = offsets[row];
    lanes.each_index(offsets[row + 1] - first, [&](Index k) { rows[first + k] = row; });
  }
};

/// The degree of each node of a side.
template <std::floating_point T>
struct NodeDegrees {
  SideView side;
  const T* degrees;       ///< Each node's total event weight on the plain graph. Null: its number of edges.
  const T* slot_weights;  ///< The event weight of each user's added edge. Null: 1.
  T* found;

  DRREC_HOST_DEVICE void operator()(Size place) const {
    const auto row = static_cast<Index>(place);
    const Index node = side.node(row);
    T degree = degrees != nullptr ? degrees[node] : static_cast<T>(side.pattern.length(row));
    for (Index k = 0; side.added.rows > 0 && k < side.added.length(row); ++k) {
      const Index user = side.slot_user(row, side.added.offsets[row] + k);
      if (side.added_item[user] != no_index) degree += slot_weights != nullptr ? slot_weights[user] : T(1);
    }
    found[node] = degree;
  }
};

/// Turns degrees into 1 / sqrt(degree). A node with no edge counts as having one.
template <std::floating_point T>
struct InverseRoots {
  T* values;
  DRREC_HOST_DEVICE void operator()(Size k) const { values[k] = values[k] > 0 ? 1 / sqrt(values[k]) : T(1); }
};

/// The row on their side for each of some nodes, or `no_index`.
struct RowsOfNodes {
  const Index* nodes;
  const Index* row_of_node;  ///< Null: the node's own number.
  Index* rows;

  DRREC_HOST_DEVICE void operator()(Size k) const {
    rows[k] = row_of_node != nullptr && nodes[k] != no_index ? row_of_node[nodes[k]] : nodes[k];
  }
};

/// Gives each row of the users' side its one slot. An unused one names item 0.
struct FillSlots {
  SideView side;
  Index* offsets;
  Index* columns;

  DRREC_HOST_DEVICE void operator()(Size place) const {
    const auto row = static_cast<Index>(place);
    offsets[row] = row;
    if (row < side.pattern.rows) columns[row] = max(side.added_item[side.node(row)], 0);
  }
};

}  // namespace drrec::detail
