#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "drrec/graph/propagation.hpp"
#include "drrec/loss/bpr.hpp"
#include "drrec/loss/l2.hpp"
#include "drrec/loss/negatives.hpp"
#include "drrec/models/baselines/detail/options.hpp"
#include "drrec/models/registry.hpp"
#include "drrec/nn/parameters.hpp"
#include "drrec/ops.hpp"

namespace drrec::baselines {

/// A graph baseline's description: the backbone's options, with any other `defaults`, and then its `own`.
inline Description describe_graph_model(const char* name, const char* title, const char* help,
                                        const std::vector<Option>& own, const Settings& defaults = {}) {
  constexpr double never = std::numeric_limits<double>::infinity();
  Description model{name, title, help};
  model.options = {dim_option(),
                   {.name = "l2",
                    .value = 1e-4,
                    .help = "The strength of the L2 penalty",
                    .search = {0, 1e-4, 1e-3, 1e-2, 0.1}},
                   {.name = "layers",
                    .value = 3,
                    .help = "The number of propagation layers",
                    .range = {1, 100},
                    .search = {1, 2, 3, 4}},
                   {.name = "lr",
                    .value = 0.1,
                    .help = "Adam's learning rate",
                    .range = Range::positive(),
                    .search = {0.003, 0.01, 0.03, 0.1}},
                   {.name = "lr_half_life",
                    .value = never,
                    .help = "The number of steps in which the learning rate falls to half",
                    .range = {1, never}},
                   seed_option(),
                   popularity_penalty_option([](const Settings& /*settings*/) { return 0.4; })};
  specialize(model, own, defaults);
  model.memory = [](const Settings& settings, const Csr& events) {
    return 7.0 * sizeof(float) * (1.0 * events.rows() + events.cols()) * settings["dim"].as<double>();
  };
  return model;
}

/// The row of a model that computes a part of its loss on some of the edges.
inline Option batch_option(Index usual) {
  return {"batch", usual, "The number of edges in a mini-batch", {1, 1 << 24}};
}

/// LightGCN with the BPR loss, from which each graph baseline derives. One step is one epoch: BPR covers all
/// edges, each with one negative.
template <Backend B, std::floating_point T = float>
class Backbone {
 public:
  Backbone(B& backend, const TrainingData& data, const Settings& settings)
      : backend_(backend),
        seed_(settings["seed"].as<std::uint64_t>()),
        dim_(settings["dim"].as<Index>()),
        layers_(settings["layers"].as<Index>()),
        graph_(backend, WeightedCsr{data.events, data.weights(settings)}),
        parameters_(backend, {{.lr = settings["lr"].as<double>()}, seed_}),
        table_(parameters_.get("table", graph_.nodes(), dim_, Start::normal(0.1))),
        out_(node_matrix()),
        d_out_(node_matrix()),
        propagation_(backend, {layers_}),
        lr_(settings["lr"].as<double>()),
        lr_half_life_(settings["lr_half_life"].as<double>()),
        bpr_(backend),
        l2_(backend, {settings["l2"].as<double>()}) {}

  Backbone(const Backbone&) = delete;
  Backbone& operator=(const Backbone&) = delete;
  virtual ~Backbone() = default;

  /// The vectors that are served, users above items. They are valid until the next step.
  virtual MatrixOn<const T, B> embeddings() {
    propagation_.forward(graph_, table_.values, out_);
    return out_;
  }

  /// Computes the loss of the current step, and overwrites the parameters' gradients.
  virtual StepResult<B, T> gradient() {
    embeddings();
    const DeferredSum<B, T> ranking = ranking_loss();
    propagation_.forward(graph_, d_out_, table_.gradient);
    return {ranking, l2_penalty()};
  }

  [[nodiscard]] Index steps_per_epoch() const { return 1; }

  StepResult<B, T> step() {
    const StepResult<B, T> result = gradient();
    const double decay = std::exp2(-static_cast<double>(steps_) / lr_half_life_);
    parameters_.set_lr(std::max(lr_ * decay, std::numeric_limits<double>::min()));
    parameters_.update();
    ++steps_;
    return result;
  }

  Parameters<B, T>& parameters() { return parameters_; }

  void visit_parameters(const auto& visit) {
    parameters_.visit([&](Parameter<B, T>& one) { visit(one.name.c_str(), one.values.view()); });
  }

  void visit_state(StateVisitor<B> auto& visit) {
    visit("steps", steps_);
    parameters_.visit_state(visit);
  }

  Form freeze() {
    const MatrixOn<const T, B> served = embeddings();
    return vectors_form(backend_, users(served), items(served));
  }

 protected:
  [[nodiscard]] Matrix<T, B> node_matrix() const { return {backend_, graph_.nodes(), dim_}; }

  /// The two parts of a matrix that has a row for each node.
  [[nodiscard]] auto users(auto view) const { return view.middle_rows(0, graph_.users()); }
  [[nodiscard]] auto items(auto view) const { return view.middle_rows(graph_.users(), graph_.items()); }

  /// Draws this step's negatives, and computes BPR on `out_`. Overwrites `d_out_`.
  DeferredSum<B, T> ranking_loss() {
    negatives_.resize(graph_.edges());
    NegativeSampler<B>(backend_, {seed_}).per_edge(graph_, steps_, negatives_);
    return bpr_.forward_backward(graph_, negatives_, out_, d_out_);
  }

  /// The penalty on the ends of each edge, and on any negatives of `ranking_loss`. Adds to the table's
  /// gradient.
  DeferredSum<B, T> l2_penalty() {
    return l2_.forward_backward(graph_, negatives_, table_.values, table_.gradient);
  }

  B& backend_;
  std::uint64_t seed_;
  Index dim_, layers_;
  Size steps_ = 0;
  NormalizedAdjacency<B, T> graph_;
  Parameters<B, T> parameters_;
  Parameter<B, T>& table_;
  Matrix<T, B> out_, d_out_;
  Propagation<B, T> propagation_;
  Buffer<Index, B> negatives_;

 private:
  double lr_, lr_half_life_;
  BprLoss<B, T> bpr_;
  L2Penalty<B, T> l2_;
};

}  // namespace drrec::baselines
