#pragma once

#include "drrec/backend/concept.hpp"

/// The functors that build the index arrays of a `NormalizedAdjacency`, in the back end's own memory.
namespace drrec::detail {

struct RowOfEntry {
  const Index* offsets;
  Index* rows;
  DRREC_HOST_DEVICE void operator()(auto lanes, Index row) const {
    const Index first = offsets[row];
    lanes.each_index(offsets[row + 1] - first, [&](Index k) { rows[first + k] = row; });
  }
};

/// 1 / sqrt(degree) of each row. A node with no edge counts as having one.
template <std::floating_point T>
struct InverseRootDegrees {
  const Index* offsets;
  T* roots;
  const Index* added_item = nullptr;     ///< For users in the grown graph.
  const Index* added_offsets = nullptr;  ///< For items in the grown graph.

  DRREC_HOST_DEVICE void operator()(Size row) const {
    Index degree = offsets[row + 1] - offsets[row];
    if (added_item != nullptr && added_item[row] != no_index) ++degree;
    if (added_offsets != nullptr) degree += added_offsets[row + 1] - added_offsets[row];
    roots[row] = 1 / sqrt(static_cast<T>(max(degree, 1)));
  }
};

/// The edges past `edges` are the users' reserved slots. One that is not in use gets 0.
template <std::floating_point T>
struct EntryNorms {
  Pattern pattern;
  const T* row_roots;
  const T* column_roots;
  T* norms;
  const Index* edge_of_entry;  ///< Null on the users' side, where a row ends in its slot.
  Index edges;
  const Index* added_item;  ///< Null: there are no slots.

  DRREC_HOST_DEVICE void operator()(auto lanes, Index row) const {
    const Index first = pattern.offsets[row], length = pattern.length(row);
    lanes.each_index(length, [&](Index k) {
      const Index entry = first + k;
      Index slot = no_index;
      if (added_item != nullptr)
        slot = edge_of_entry != nullptr ? edge_of_entry[entry] - edges : (k == length - 1 ? row : no_index);
      const bool unused = slot >= 0 && added_item[slot] == no_index;
      norms[entry] = unused ? T(0) : row_roots[row] * column_roots[pattern.columns[entry]];
    });
  }
};

/// Replaces each entry that is not 0 with its event weight, and stores 1 / sqrt(their sum) for the row.
template <std::floating_point T>
struct WeightedRoots {
  Pattern pattern;
  const T* weights;
  T* entries;
  T* roots;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index row) const {
    const Index first = pattern.offsets[row], length = pattern.length(row);
    T* own = entries + first;
    lanes.each_index(length, [&](Index k) { own[k] = own[k] != 0 ? weights[first + k] : T(0); });
    const T total = lanes.sum(length, [&](auto at) { return at(own); });
    lanes.set(roots + row, total > 0 ? 1 / sqrt(total) : T(1));
  }
};

template <std::floating_point T>
struct ScaleEntries {
  Pattern pattern;
  const T* row_roots;
  const T* column_roots;
  T* entries;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index row) const {
    const Index first = pattern.offsets[row];
    lanes.each_index(pattern.length(row), [&](Index k) {
      entries[first + k] *= row_roots[row] * column_roots[pattern.columns[first + k]];
    });
  }
};

/// Copies each row of a side, and appends its added edges: a user's slot, or the slots that name an item. The
/// last item also takes the slots that are not in use, so the number of entries never changes.
struct GrowRows {
  Pattern plain;
  const Index* plain_edges;  ///< This and the next two are null on the users' side.
  Index* edges;
  const Index* added_offsets;  ///< The slots grouped by item.
  const Index* added_users;
  const Index* added_item;  ///< Of each user.
  Index* offsets;
  Index* columns;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index row) const {
    const bool of_user = added_offsets == nullptr, last = row == plain.rows - 1;
    const Index first_slot = of_user ? row : added_offsets[row];
    const Index end_slot = of_user ? row + 1 : (last ? plain.cols : added_offsets[row + 1]);
    const Index source = plain.offsets[row], length = plain.length(row), first = source + first_slot;
    lanes.each_index(length, [&](Index k) {
      columns[first + k] = plain.columns[source + k];
      if (!of_user) edges[first + k] = plain_edges[source + k];
    });
    lanes.each_index(end_slot - first_slot, [&](Index k) {
      const Index user = of_user ? row : added_users[first_slot + k];
      columns[first + length + k] = of_user ? max(added_item[user], 0) : user;
      if (!of_user) edges[first + length + k] = plain.entries + user;
    });
    lanes.set(offsets + row, first);
    if (last) lanes.set(offsets + row + 1, plain.entries + end_slot);
  }
};

}  // namespace drrec::detail
