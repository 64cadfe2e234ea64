#pragma once

#include <array>

#include "drrec/graph/edge_dropout.hpp"
#include "drrec/models/baselines/detail/contrast.hpp"

namespace drrec::baselines {

/// SGL (Wu et al., 2021). LightGCN also runs on two random subgraphs, and a contrastive loss asks each node's
/// two results to agree.
template <Backend B, std::floating_point T = float>
class Sgl : public Backbone<B, T> {
  using Base = Backbone<B, T>;
  using Base::backend_, Base::graph_, Base::steps_, Base::table_;

 public:
  // The rest serves a `Registry`, and is not public API.
  static Description describe() {
    return describe_graph_model(
        "sgl", "SGL", "LightGCN with a contrastive loss between two random subgraphs",
        contrast_options(0.03, 0.2,
                         {{.name = "edge_dropout",
                           .value = 0.1,
                           .help = "The share of the edges that a subgraph leaves out",
                           .range = Range::fraction(),
                           .search = {0.1, 0.2, 0.4}},
                          {.name = "precision",
                           .value = "full",
                           .help = "mixed trains faster, from 16-bit copies, on the CPU",
                           .choices = {"full", "mixed"}}}));
  }

  Sgl(B& backend, const TrainingData& data, const Settings& settings)
      : Base(backend, data, settings),
        dropout_(backend, {settings["edge_dropout"].as<double>(), this->seed_}),
        contrast_(backend, data.events, settings),
        weights_(backend, graph_.edges()),
        propagation_(backend,
                     {this->layers_, settings["precision"] == "mixed" ? Precision::mixed : Precision::full}) {
    for (View& view : views_) view = {{}, this->node_matrix(), this->node_matrix()};
  }

  StepResult<B, T> gradient() override {
    propagation_.forward(graph_, table_.values, this->out_);
    const DeferredSum<B, T> ranking = this->ranking_loss();
    propagation_.forward(graph_, this->d_out_, table_.gradient);
    Size draw = 2 * steps_;
    for (View& view : views_) {
      dropout_.forward(graph_, draw++, weights_);
      propagation_.forward(view.context, graph_, weights_, table_.values, view.out);
      ops::fill(backend_, 0, view.d_out);
    }
    const double contrast =
        contrast_.forward_backward(steps_, views_[0].out, views_[1].out, views_[0].d_out, views_[1].d_out);
    for (View& view : views_) {
      propagation_.backward(view.context, view.d_out, view.out);
      ops::add_scaled(backend_, 1, view.out, table_.gradient);
    }
    return {ranking, this->l2_penalty().value() + contrast};
  }

 private:
  struct View {
    typename Propagation<B, T>::Context context;
    Matrix<T, B> out, d_out;
  };

  EdgeDropout<B, T> dropout_;
  Contrast<B, T> contrast_;
  Buffer<T, B> weights_;
  /// For training. The backbone's, which serves, is always in full precision.
  Propagation<B, T> propagation_;
  std::array<View, 2> views_;
};

}  // namespace drrec::baselines
