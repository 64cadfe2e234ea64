#pragma once

#include <cmath>
#include <vector>

#include "drrec/ops/sparse.hpp"

namespace drrec::baselines {

/// An undirected, weighted graph on the host, in which any two nodes may be joined. Users come before items.
class NodeGraph {
 public:
  explicit NodeGraph(Index nodes) : degrees_(nodes) {}

  /// The graph of the interactions.
  explicit NodeGraph(const Csr& events) : NodeGraph(events.rows() + events.cols()) {
    for (Index user = 0; user < events.rows(); ++user) {
      for (const Index item : events.row(user)) join(user, events.rows() + item);
    }
  }

  /// The weight is above 0. Those of a pair that is joined twice add up.
  void join(Index a, Index b, double weight = 1) {
    add_entry(a, b, weight);
    if (a != b) add_entry(b, a, weight);
  }

  /// The symmetric matrix D^-1/2 A D^-1/2.
  template <std::floating_point T, Backend B>
  ops::SparseMatrix<B, T> normalized(B& backend) const {
    const auto nodes = static_cast<Index>(degrees_.size());
    const Csr pattern = Csr::from_pairs(nodes, nodes, rows_, columns_);
    std::vector<Index> next(pattern.offsets().begin(), pattern.offsets().end());
    std::vector<T> values(weights_.size());
    for (Index e = 0; e < pattern.entries(); ++e) {
      values[next[rows_[e]]++] =
          static_cast<T>(weights_[e] / std::sqrt(degrees_[rows_[e]] * degrees_[columns_[e]]));
    }
    return {backend, pattern, values};
  }

 private:
  void add_entry(Index row, Index column, double weight) {
    rows_.push_back(row);
    columns_.push_back(column);
    weights_.push_back(weight);
    degrees_[row] += weight;
  }

  std::vector<Index> rows_, columns_;
  std::vector<double> weights_, degrees_;
};

}  // namespace drrec::baselines
