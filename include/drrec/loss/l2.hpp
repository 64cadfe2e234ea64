#pragma once

#include "drrec/backend/deferred_sum.hpp"
#include "drrec/graph/adjacency.hpp"

namespace drrec {

/// The strength of an `L2Penalty`.
struct L2Options {
  double strength = 1e-4;  ///< The factor on the penalty. 0 turns it off.
};

namespace detail {

template <std::floating_point T>
struct CountedL2 {
  const Index* offsets;
  const Index* more_counts;  ///< Null: none.
  T strength;
  Rows<const T> table;
  Rows<T> d_table;
  T* terms;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index node) const {
    const Index more = more_counts != nullptr ? more_counts[node] : 0;
    const T slope = strength * static_cast<T>(Size{offsets[node + 1] - offsets[node]} + more);
    const T* row = table.row(node);
    T* d = d_table.row(node);
    const T squared_length = lanes.sum(table.cols(), [&](auto at) {
      at.store(d, at(d) + slope * at(row));
      return at(row) * at(row);
    });
    lanes.set(terms + node, slope * squared_length);
  }
};

}  // namespace detail

/// The L2 penalty: strength x the sum of |E_n|^2 / (2 edges). A node is counted each time that it is an
/// edge's user, an edge's item or a negative.
template <Backend B, std::floating_point T = float>
class L2Penalty {
 public:
  /// Throws `OptionError`, which names the option `l2`, if `strength` is negative.
  explicit L2Penalty(B& backend, L2Options options = {}) : backend_(&backend), strength_(options.strength) {
    detail::require_between("l2", strength_, 0, detail::largest_option);
  }

  /// Adds to `d_table`. `negatives` may be empty.
  DeferredSum<B, T> forward_backward(const NormalizedAdjacency<B, T>& graph, SpanOn<const Index, B> negatives,
                                     NodeView<const T, B> table, NodeView<T, B> d_table) {
    const Index width = table.cols();
    const auto rows = detail::split(graph, "L2Penalty: table", table, width);
    const auto d_rows = detail::split(graph, "L2Penalty: d_table", d_table, width);
    detail::require_apart("L2Penalty: d_table", d_rows, rows);
    const auto& data = graph.data();
    if (strength_ == 0 || data.all_edges.total == 0) return 0.0;
    detail::require_indices("L2Penalty: negatives", negatives, no_index, graph.items());

    terms_.resize(graph.nodes());
    graph.count_items(negatives, counts_);
    const auto strength = static_cast<T>(strength_ / data.all_edges.total);
    backend_->for_each_row(detail::Work<T>{graph.users(), width},
                           detail::CountedL2<T>{data.edges.offsets.data(), nullptr, strength, rows.users,
                                                d_rows.users, terms_.data()});
    backend_->for_each_row(detail::Work<T>{graph.items(), width},
                           detail::CountedL2<T>{data.item_offsets.data(), counts_.data(), strength,
                                                rows.items, d_rows.items, terms_.data() + graph.users()});
    return {*backend_, terms_.view().subspan(0, graph.counted_nodes()), 0.5};
  }

 private:
  B* backend_;
  double strength_;
  Buffer<Index, B> counts_;
  Buffer<T, B> terms_;
};

}  // namespace drrec
