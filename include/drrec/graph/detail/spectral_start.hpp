#pragma once

#include <cmath>

#include "drrec/backend/detail/unit_rows.hpp"
#include "drrec/graph/propagation.hpp"

namespace drrec::detail {

/// Power iteration on a random table: each round takes the mean of three layers over the plain graph. The
/// columns turn toward the graph's leading eigenvectors, so that neighbours start with like vectors. `spare`
/// is work space of the table's shape.
template <Backend B, std::floating_point T>
void spectral_start(B& backend, const NormalizedAdjacency<B, T>& graph, Index rounds, Precision precision,
                    Matrix<T, B>& table, Matrix<T, B>& spare) {
  // At the usual deviation of 0.1, Adam's first steps would wipe the start out.
  constexpr double deviation = 0.3;
  Propagation<B, T> smoothing(backend, {3, precision});
  Buffer<T, B> squares;
  const Work<T> rows{table.rows(), table.cols()};
  for (Index round = 0; round < rounds; ++round) {
    smoothing.forward(graph, table, spare);
    squares.resize(table.rows());
    backend.for_each_row(rows, DotRowPairs<T>{spare, spare, squares.data()});
    const auto& data = graph.data();
    const double total = backend.sum(squares.data(), graph.counted_nodes());
    const double mean_square = data.ranks.sum(total) / (data.all_users.total + graph.items()) / table.cols();
    backend.for_each_row(rows,
                         ScaleRows<T>{spare, static_cast<T>(deviation / std::sqrt(mean_square)), table});
  }
  backend.synchronize();
}

}  // namespace drrec::detail
