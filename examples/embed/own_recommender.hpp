#pragma once

// A small LightGCN on Eigen alone. It stands for the code that you already have, and knows nothing of drrec.

#include <Eigen/Dense>
#include <Eigen/Sparse>
#include <algorithm>
#include <random>

using Table = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Sparse = Eigen::SparseMatrix<float, Eigen::RowMajor>;

/// A squared hinge: an item should score 1 above a negative. Adds `scale` times its gradient to `d_out`.
inline float hinge(const Eigen::Ref<const Table>& out, Eigen::Index user, Eigen::Index item,
                   Eigen::Index negative, float scale, Eigen::Ref<Table> d_out) {
  const float gap = std::max(0.0F, 1 - out.row(user).dot(out.row(item) - out.row(negative)));
  d_out.row(user) -= 2 * gap * scale * (out.row(item) - out.row(negative));
  d_out.row(item) -= 2 * gap * scale * out.row(user);
  d_out.row(negative) += 2 * gap * scale * out.row(user);
  return gap * gap * scale;
}

struct OwnRecommender {
  explicit OwnRecommender(const Sparse& clicks)
      : plain(clicks), table(clicks.rows() + clicks.cols(), 32), squares(Table::Zero(table.rows(), 32)) {
    const Eigen::VectorXf of_user = clicks * Eigen::VectorXf::Ones(clicks.cols());
    const Eigen::VectorXf of_item = clicks.transpose() * Eigen::VectorXf::Ones(clicks.rows());
    for (Eigen::Index user = 0; user < plain.rows(); ++user) {
      for (Sparse::InnerIterator edge(plain, user); edge; ++edge) {
        edge.valueRef() = 1 / std::sqrt(of_user[user] * of_item[edge.col()]);
      }
    }
    std::normal_distribution<float> normal(0, 0.1F);
    for (float& value : table.reshaped()) value = normal(random);
  }

  /// The mean of three layers and the input. It is its own transpose.
  static Table propagate(const Sparse& edges, const Table& input) {
    Table sum = input;
    for (int layer = 0; layer < 3; ++layer) {
      Table next = input;
      next.topRows(edges.rows()).noalias() += edges * sum.bottomRows(edges.cols());
      next.bottomRows(edges.cols()).noalias() += edges.transpose() * sum.topRows(edges.rows());
      sum.swap(next);
    }
    return sum / 4;
  }

  /// One step of AdaGrad, over `edges`: `plain`, or `plain` with weights.
  void step(const Sparse& edges) {
    const Table out = propagate(edges, table);
    Table d_out = Table::Zero(out.rows(), out.cols());
    std::uniform_int_distribution<Eigen::Index> any_item(edges.rows(), table.rows() - 1);
    for (Eigen::Index user = 0; user < edges.rows(); ++user) {
      for (Sparse::InnerIterator edge(edges, user); edge; ++edge) {
        hinge(out, user, edges.rows() + edge.col(), any_item(random), 1, d_out);
      }
    }
    const Table d_table = propagate(edges, d_out);
    squares += d_table.cwiseAbs2();
    table.array() -= 0.2F * d_table.array() / (squares.array().sqrt() + 1e-8F);
  }

  std::mt19937 random{1};
  Sparse plain;  ///< Users x items, each edge 1 / sqrt(the product of its ends' degrees).
  Table table;   ///< Users above items.
  Table squares;
};
