#pragma once

#include <utility>
#include <vector>

#include "drrec/eval/top_k.hpp"
#include "drrec/models/baselines/detail/backbone.hpp"
#include "drrec/models/baselines/detail/node_graph.hpp"

namespace drrec::baselines {

/// GraphDA (Fan et al., 2023). A first LightGCN, the teacher, gives each node the same number of neighbours:
/// its best among the users and among the items. A second one propagates over that graph in place of the
/// interactions, which still give it the pairs to rank.
template <Backend B, std::floating_point T = float>
class GraphDa : public Backbone<B, T> {
  using Base = Backbone<B, T>;
  using Base::backend_, Base::layers_, Base::out_, Base::table_;
  using In = MatrixOn<const T, B>;

 public:
  // The rest serves a `Registry`, and is not public API.
  static Description describe() {
    return describe_graph_model(
        "graphda", "GraphDA", "LightGCN on a graph that a first LightGCN has rebuilt",
        {{.name = "links",
          .value = 10,
          .help = "The number of items that a user is joined to, and of users for an item",
          .range = {1, 1000},
          .search = {5, 10, 20, 40}},
         {.name = "peers",
          .value = 3,
          .help = "The number of nodes of its own kind that a node is joined to",
          .range = {0, 1000},
          .search = {0, 3, 10}},
         {.name = "teacher_epochs",
          .value = 300,
          .help = "The number of epochs of the first LightGCN",
          .range = {1},
          .search = {30, 100, 300}}});
  }

  GraphDa(B& backend, const TrainingData& data, const Settings& settings)
      : Base(backend, data, settings),
        matrix_(rebuilt(data, settings).template normalized<T>(backend)),
        spare_(this->node_matrix()) {}

  In embeddings() override {
    mean_of_layers(table_.values, out_);
    return out_;
  }

  StepResult<B, T> gradient() override {
    embeddings();
    const DeferredSum<B, T> ranking = this->ranking_loss();
    mean_of_layers(this->d_out_, table_.gradient);  // The matrix is symmetric.
    return {ranking, this->l2_penalty()};
  }

 private:
  NodeGraph rebuilt(const TrainingData& data, const Settings& settings) const {
    Base teacher(backend_, data, settings);
    const auto epochs = settings["teacher_epochs"].as<Index>();
    for (Index epoch = 0; epoch < epochs; ++epoch) {
      data.progress(1.0 * epoch / epochs);
      teacher.step();
    }
    const In nodes = teacher.embeddings();
    const Index users = data.events.rows();
    NodeGraph graph(nodes.rows());
    for (const bool from_users : {true, false}) {
      const In own = from_users ? this->users(nodes) : this->items(nodes);
      const In others = from_users ? this->items(nodes) : this->users(nodes);
      const Index first = from_users ? 0 : users, first_other = users - first;
      for_each_best(own, others, settings["links"].as<Index>(), Csr(), [&](Index a, Index b, double score) {
        if (score > 0.5) graph.join(first + a, first_other + b);
      });
      Csr itself(own.rows());
      for (Index a = 0; a < own.rows(); ++a) itself.push_row(std::vector{a});
      for_each_best(own, own, settings["peers"].as<Index>(), itself, [&](Index a, Index b, double score) {
        graph.join(first + a, first + b, ops::math::sigmoid(score));
      });
    }
    return graph;
  }

  /// Calls visit(query, candidate, score) for the k best candidates of each query.
  void for_each_best(In queries, In candidates, Index k, const Csr& excluded, const auto& visit) const {
    if (k == 0) return;
    const Rankings best = TopK<B, T>(backend_, {k}).rank(queries, candidates, excluded);
    Size entry = 0;
    for (Index query = 0; query < queries.rows(); ++query) {
      for (const Index candidate : best.items.row(query)) visit(query, candidate, best.scores[entry++]);
    }
  }

  /// y = (x + A (x + A (x + ...))) / (L + 1).
  void mean_of_layers(In x, Matrix<T, B>& y) {
    for (Index l = 0; l < layers_; ++l) {
      ops::copy(backend_, x, spare_);
      matrix_.multiply(l == 0 ? x : In(y), spare_, ops::Write::add);
      std::swap(y, spare_);
    }
    ops::scale(backend_, 1.0 / (layers_ + 1), y, y);
  }

  ops::SparseMatrix<B, T> matrix_;
  Matrix<T, B> spare_;
};

}  // namespace drrec::baselines
