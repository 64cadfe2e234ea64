#pragma once

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>
#include <vector>

#include "drrec/graph/edge_batch.hpp"
#include "drrec/loss/distance_correlation.hpp"
#include "drrec/models/baselines/detail/backbone.hpp"

namespace drrec::baselines {

/// InvCF (Zhang et al., 2023). Beside each node's preference z, a second LightGCN encodes its popularity q
/// from a table with a row for each degree. Only z is served. To BPR on z, training adds three terms:
///
/// - BPR on q;
/// - BPR on [z, q], and on [z, another edge's q], so that a prediction survives a change of popularity;
/// - the distance correlation of z and q.
template <Backend B, std::floating_point T = float>
class InvCf : public Backbone<B, T> {
  using Base = Backbone<B, T>;
  using Base::backend_, Base::d_out_, Base::dim_, Base::graph_, Base::out_, Base::propagation_;
  using Ids = SpanOn<const Index, B>;

 public:
  // The rest serves a `Registry`, and is not public API.
  static Description describe() {
    const std::vector<double> weights{0, 0.01, 0.1, 1};
    return describe_graph_model("invcf", "InvCF",
                                "LightGCN whose preferences are kept apart from an encoding of popularity",
                                {{.name = "augmentation",
                                  .value = 0.1,
                                  .help = "The weight of the loss with swapped popularity",
                                  .search = weights},
                                 {.name = "independence",
                                  .value = 0.01,
                                  .help = "The weight of the distance correlation",
                                  .search = weights},
                                 {.name = "popularity_loss",
                                  .value = 0.1,
                                  .help = "The weight of the loss on popularity alone",
                                  .search = weights},
                                 batch_option(32768)});
  }

  InvCf(B& backend, const TrainingData& data, const Settings& settings)
      : Base(backend, data, settings),
        augmentation_(settings["augmentation"].as<double>()),
        independence_(settings["independence"].as<double>()),
        popularity_loss_(settings["popularity_loss"].as<double>()),
        batcher_(backend, data.events, {settings["batch"].as<Index>(), this->seed_}),
        by_node_(this->node_matrix()),
        q_(this->node_matrix()),
        d_q_(this->node_matrix()) {
    std::map<std::pair<bool, Size>, Index> rows;  // By whether the node is an item, and its degree.
    std::vector<Index> row_of_node;
    const auto add = [&](bool item, Size degree) {
      row_of_node.push_back(rows.try_emplace({item, degree}, static_cast<Index>(rows.size())).first->second);
    };
    for (Index user = 0; user < graph_.users(); ++user) add(false, data.events.row(user).size());
    for (const Index degree : data.events.column_counts()) add(true, degree);
    row_of_node_ = {backend, row_of_node};
    by_degree_ = &this->parameters_.get("degrees", static_cast<Index>(rows.size()), dim_, Start::normal(0.1));
    std::vector<Index> numbers(2 * std::min(settings["batch"].as<Size>(), Size{graph_.edges()}));
    std::iota(numbers.begin(), numbers.end(), 0);
    numbers_ = {backend, numbers};
  }

  StepResult<B, T> gradient() override {
    this->embeddings();
    ops::gather_rows(backend_, by_degree_->values, row_of_node_, by_node_);
    propagation_.forward(graph_, by_node_, q_);

    const DeferredSum<B, T> ranking = this->ranking_loss();
    double others = popularity_loss_ * bpr_.forward_backward(graph_, this->negatives_, q_, d_q_).value();
    ops::scale(backend_, popularity_loss_, d_q_, d_q_);
    const EdgeBatch<B> batch = batcher_.batch(this->steps_);
    // A batch is in random order, so the next edge is a random other one.
    for (const Index shift : {0, std::min(1, batch.size() - 1)}) others += joint_loss(batch, shift);
    others += correlation(batch.users, 0, graph_.users());
    others += correlation(batch.positives, graph_.users(), graph_.items());

    propagation_.forward(graph_, d_out_, this->table_.gradient);
    propagation_.forward(graph_, d_q_, by_node_);
    ops::fill(backend_, 0, by_degree_->gradient);
    ops::scatter_add_rows(backend_, by_node_, row_of_node_, by_degree_->gradient);
    return {ranking, this->l2_penalty().value() + others};
  }

 private:
  /// Some nodes of one kind, whose rows start at `first`: whose z to take, and whose q.
  struct Nodes {
    Index first, count;
    Ids of_z, of_q;
  };

  void gather(const Nodes& nodes, MatrixOn<T, B> joint) {
    ops::gather_rows(backend_, out_.view().middle_rows(nodes.first, nodes.count), nodes.of_z,
                     joint.middle_cols(0, dim_));
    ops::gather_rows(backend_, q_.view().middle_rows(nodes.first, nodes.count), nodes.of_q,
                     joint.middle_cols(dim_, dim_));
  }

  void scatter(const Nodes& nodes, double weight, MatrixOn<T, B> d_joint) {
    ops::scale(backend_, weight, d_joint, d_joint);
    ops::scatter_add_rows(backend_, d_joint.middle_cols(0, dim_), nodes.of_z,
                          d_out_.view().middle_rows(nodes.first, nodes.count));
    ops::scatter_add_rows(backend_, d_joint.middle_cols(dim_, dim_), nodes.of_q,
                          d_q_.view().middle_rows(nodes.first, nodes.count));
  }

  /// BPR on each edge's z beside the q of the edge `shift` places on. Adds to `d_out_` and `d_q_`.
  double joint_loss(const EdgeBatch<B>& batch, Index shift) {
    const Index n = batch.size() - shift, users = graph_.users(), items = graph_.items();
    const Nodes ends[] = {{0, users, batch.users.subspan(0, n), batch.users.subspan(shift, n)},
                          {users, items, batch.positives.subspan(0, n), batch.positives.subspan(shift, n)},
                          {users, items, batch.negatives.subspan(0, n), batch.negatives.subspan(shift, n)}};
    for (auto* matrix : {&joint_, &d_joint_}) matrix->resize(3 * n, 2 * dim_);
    const MatrixOn<T, B> joint = joint_, d_joint = d_joint_;
    for (Index end = 0; end < 3; ++end) gather(ends[end], joint.middle_rows(end * n, n));
    const Ids own = Ids(numbers_).subspan(0, n), later = Ids(numbers_).subspan(n, n);
    const double loss =
        bpr_.forward_backward({own, own, later}, joint.middle_rows(0, n), joint.middle_rows(n, 2 * n),
                              d_joint.middle_rows(0, n), d_joint.middle_rows(n, 2 * n))
            .value();
    for (Index end = 0; end < 3; ++end) scatter(ends[end], augmentation_, d_joint.middle_rows(end * n, n));
    return augmentation_ * loss;
  }

  /// Its cost is quadratic, so it takes only the first 512 of the nodes. Adds to `d_out_` and `d_q_`.
  double correlation(Ids ids, Index first, Index count) {
    const auto n = static_cast<Index>(std::min<Size>(ids.size(), 512));
    const Nodes nodes{first, count, ids.subspan(0, n), ids.subspan(0, n)};
    for (auto* matrix : {&joint_, &d_joint_}) matrix->resize(n, 2 * dim_);
    const MatrixOn<T, B> joint = joint_, d_joint = d_joint_;
    gather(nodes, joint);
    const double value =
        correlation_.forward_backward(joint.middle_cols(0, dim_), joint.middle_cols(dim_, dim_),
                                      d_joint.middle_cols(0, dim_), d_joint.middle_cols(dim_, dim_));
    scatter(nodes, independence_, d_joint);
    return independence_ * value;
  }

  double augmentation_, independence_, popularity_loss_;
  EdgeBatcher<B> batcher_;
  BprLoss<B, T> bpr_{backend_};
  DistanceCorrelation<B, T> correlation_{backend_};
  Parameter<B, T>* by_degree_ = nullptr;
  Buffer<Index, B> row_of_node_, numbers_;
  Matrix<T, B> by_node_, q_, d_q_, joint_, d_joint_;
};

}  // namespace drrec::baselines
