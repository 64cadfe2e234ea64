#pragma once

#include "drrec/backend/buffer.hpp"

namespace drrec::detail {

template <std::floating_point T>
struct EdgesToEntries {
  const T* by_edge;
  const Index* edge_of_entry;  ///< Null: they are in the same order.
  const T* factors;            ///< Null: all ones.
  T* by_entry;

  DRREC_HOST_DEVICE void operator()(Size entry) const {
    const T value = by_edge[edge_of_entry != nullptr ? edge_of_entry[entry] : entry];
    by_entry[entry] = factors != nullptr ? value * factors[entry] : value;
  }
};

/// The same for the users of a grown graph, whose rows are their edges in order and then their slot.
template <std::floating_point T>
struct EdgesToRowsWithSlots {
  Pattern pattern;
  const T* by_edge;
  const T* factors;  ///< Null: all ones.
  T* by_entry;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index user) const {
    const Index first = pattern.offsets[user], slot = pattern.offsets[user + 1] - 1;
    lanes.each(slot - first, [&](auto at) {
      const auto value = at(by_edge + (first - user));
      at.store(by_entry + first, factors != nullptr ? value * at(factors + first) : value);
    });
    const T added = by_edge[pattern.entries - pattern.rows + user];
    lanes.set(by_entry + slot, factors != nullptr ? added * factors[slot] : added);
  }
};

/// One block of a bipartite adjacency matrix: the items of each user, or the users of each item.
template <Backend B, std::floating_point T>
struct Side {
  StoredPattern<B> pattern;
  Buffer<Index, B> edge_of_entry;  ///< On the items' side alone.
  Buffer<T, B> norms;              ///< 1 / sqrt(d_row d_column) for each entry.
  bool slot_per_row = false;       ///< On the users' side of a grown graph.

  [[nodiscard]] Work<T> work(Size cost) const { return {pattern.view().rows, cost, pattern.offsets.data()}; }

  /// Puts values from the edges' order into this side's.
  void arrange(B& backend, const T* by_edge, Buffer<T, B>& by_entry, const T* factors = nullptr) const {
    by_entry.resize(pattern.columns.size());
    if (slot_per_row) {
      return backend.for_each_row(work(2),
                                  EdgesToRowsWithSlots<T>{pattern.view(), by_edge, factors, by_entry.data()});
    }
    backend.for_each(by_entry.size(),
                     EdgesToEntries<T>{by_edge, edge_of_entry.data(), factors, by_entry.data()});
  }

  /// y = scale (addend + A x), where A has `values` in this side's order.
  void multiply(B& backend, const T* values, Rows<const T> x, Rows<T> y, Rows<const T> addend = {},
                T scale = 1) const {
    backend.spmm(Spmm<T>{pattern.view(), values, x, y, addend, scale}, pattern.plan);
  }
};

}  // namespace drrec::detail
