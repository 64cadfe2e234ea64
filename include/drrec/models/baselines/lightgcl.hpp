#pragma once

#include <cmath>
#include <vector>

#include "drrec/models/baselines/detail/contrast.hpp"
#include "drrec/ops/truncated_svd.hpp"

namespace drrec::baselines {

/// LightGCL (Cai et al., 2023). The second view of the contrastive loss makes each layer's last hop over a
/// low-rank approximation S of the graph A. With Y the mean of the layers 0 to L - 1,
///
///   out = (E + L A Y) / (L + 1),    view = (E + L S Y) / (L + 1)
template <Backend B, std::floating_point T = float>
class LightGcl : public Backbone<B, T> {
  using Base = Backbone<B, T>;
  using Base::backend_, Base::d_out_, Base::graph_, Base::layers_, Base::out_, Base::propagation_,
      Base::table_;

 public:
  // The rest serves a `Registry`, and is not public API.
  static Description describe() {
    return describe_graph_model("lightgcl", "LightGCL",
                                "LightGCN with a contrastive loss against a low-rank graph",
                                contrast_options(0.03, 0.5,
                                                 {{.name = "rank",
                                                   .value = 5,
                                                   .help = "The rank of the graph's approximation",
                                                   .range = {1, 1024},
                                                   .search = {5, 20, 80}}}));
  }

  LightGcl(B& backend, const TrainingData& data, const Settings& settings)
      : Base(backend, data, settings),
        svd_(ops::truncated_svd(backend, normalized(backend, data.events),
                                {.rank = settings["rank"].as<Index>(), .seed = this->seed_})),
        values_(backend, std::vector<T>(svd_.values.begin(), svd_.values.end())),
        projected_(backend, svd_.left.cols(), this->dim_),
        contrast_(backend, data.events, settings, Scoring::dot),
        mean_(this->node_matrix()),
        view_(this->node_matrix()),
        d_view_(this->node_matrix()) {}

  StepResult<B, T> gradient() override {
    const double own = 1.0 / (layers_ + 1);  // The table's share of a view.
    shallower_.forward(graph_, table_.values, mean_);
    ops::scale(backend_, 1 - own, mean_, mean_);
    for (auto* matrix : {&out_, &view_}) ops::scale(backend_, own, table_.values, *matrix);
    propagation_.layer(graph_, mean_, out_, ops::Write::add);
    add_low_rank_layer(mean_, view_);

    const DeferredSum<B, T> ranking = this->ranking_loss();
    ops::fill(backend_, 0, d_view_);
    const double contrast = contrast_.forward_backward(this->steps_, view_, out_, d_view_, d_out_);

    Matrix<T, B>& d_mean = mean_;
    propagation_.layer(graph_, d_out_, d_mean);
    add_low_rank_layer(d_view_, d_mean);
    ops::scale(backend_, 1 - own, d_mean, d_mean);
    shallower_.forward(graph_, d_mean, table_.gradient);
    for (auto* matrix : {&d_out_, &d_view_}) ops::add_scaled(backend_, own, *matrix, table_.gradient);
    return {ranking, this->l2_penalty().value() + contrast};
  }

 private:
  /// The users x items block of the normalised graph.
  static ops::SparseMatrix<B, T> normalized(B& backend, const Csr& events) {
    const std::vector<Index> item_degrees = events.column_counts();
    std::vector<T> values;
    for (Index user = 0; user < events.rows(); ++user) {
      for (const Index item : events.row(user))
        values.push_back(1 / std::sqrt(static_cast<T>(events.row(user).size() * item_degrees[item])));
    }
    return {backend, events, values};
  }

  /// y += S x. The matrix is symmetric, so this is its own backward pass.
  void add_low_rank_layer(MatrixOn<const T, B> x, MatrixOn<T, B> y) {
    const auto hop = [&](const Matrix<T, B>& from, MatrixOn<const T, B> source, const Matrix<T, B>& to,
                         MatrixOn<T, B> target) {
      ops::multiply(backend_, from, source, projected_, {.transpose_a = true});
      ops::scale_rows(backend_, values_, projected_, projected_);
      ops::multiply(backend_, to, projected_, target, {.write = ops::Write::add});
    };
    hop(svd_.right, this->items(x), svd_.left, this->users(y));
    hop(svd_.left, this->users(x), svd_.right, this->items(y));
  }

  Propagation<B, T> shallower_{backend_, {layers_ - 1}};
  ops::Svd<B, T> svd_;
  Buffer<T, B> values_;
  Matrix<T, B> projected_;
  Contrast<B, T> contrast_;
  Matrix<T, B> mean_, view_, d_view_;
};

}  // namespace drrec::baselines
