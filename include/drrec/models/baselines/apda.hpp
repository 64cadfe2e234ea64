#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "drrec/models/baselines/detail/backbone.hpp"
#include "drrec/models/baselines/detail/node_graph.hpp"
#include "drrec/models/baselines/detail/noise.hpp"
#include "drrec/nn/dropout.hpp"

namespace drrec::baselines {

/// An edge's value in APDA, from its value in the normalised graph and the cosine of its two ends.
template <std::floating_point T>
struct ApdaWeight {
  // The rest serves `Apda`, and is not public API.
  static constexpr T steepness = T(2 / 1.1);
  T sharpness;
  bool exponential;

  DRREC_HOST_DEVICE auto operator()(auto plain, auto cosine) const {
    const auto t = (T(1) - sharpness * cosine) * steepness;
    return plain * (exponential ? T(0.5) * ops::math::exp(t) * ops::math::softplus(t) : t);
  }

  /// The cosine's gradient.
  DRREC_HOST_DEVICE auto operator()(auto plain, auto cosine, auto d_value) const {
    const auto t = (T(1) - sharpness * cosine) * steepness, linear = -sharpness * steepness * plain * d_value;
    if (!exponential) return linear;
    return linear * T(0.5) * ops::math::exp(t) * (ops::math::softplus(t) + ops::math::sigmoid(t));
  }
};

/// APDA (Zhou et al., 2023). A node gives the most weight to the neighbours that are least like it, which are
/// seldom the popular ones. With B the table's unit rows, H_0 the table, and weights W that fall with the
/// cosines of X + noise,
///
///   X = unit rows of (H_(l-1) + r B),    H_l = (A o W) dropout(X + noise) + r (X - B)
///
/// The output is the mean of H_0 to H_L.
template <Backend B, std::floating_point T = float>
class Apda : public Backbone<B, T> {
  using Base = Backbone<B, T>;
  using Base::backend_, Base::d_out_, Base::layers_, Base::out_, Base::table_;

 public:
  // The rest serves a `Registry`, and is not public API.
  static Description describe() {
    return describe_graph_model("apda", "APDA", "Propagation that weighs unlike neighbours more",
                                {{.name = "residual",
                                  .value = 1.0,
                                  .help = "The table's share in each layer",
                                  .search = {0, 0.2, 0.6, 1}},
                                 {.name = "sharpness",
                                  .value = 0.3,
                                  .help = "How much an edge's weight depends on the cosine of its ends",
                                  .range = {0, 1},
                                  .search = {0.03, 0.1, 0.3, 1}},
                                 {.name = "weighting",
                                  .value = "exponential",
                                  .help = "How an edge's weight grows with the distance of its ends",
                                  .choices = {"exponential", "linear"}},
                                 noise_option(0.1),
                                 {.name = "dropout",
                                  .value = 0.0,
                                  .help = "The share of a message's values that training drops",
                                  .range = Range::fraction(),
                                  .search = {0, 0.1, 0.4}}});
  }

  Apda(B& backend, const TrainingData& data, const Settings& settings)
      : Base(backend, data, settings),
        residual_(settings["residual"].as<double>()),
        weight_{settings["sharpness"].as<T>(), settings["weighting"] == "exponential"},
        noise_(backend, settings),
        matrix_(NodeGraph(data.events).normalized<T>(backend)),
        plain_(backend, matrix_.entries()),
        unit_{this->node_matrix(), {backend, out_.rows()}},
        h_(this->node_matrix()),
        messages_(this->node_matrix()) {
    ops::copy(backend, matrix_.values(), plain_);
    for (Index l = 0; l < layers_; ++l) {
      stack_.push_back({{this->node_matrix(), {backend, out_.rows()}},
                        this->node_matrix(),
                        {backend, matrix_.entries()},
                        Dropout<B, T>(backend, {settings["dropout"].as<double>(), this->seed_, l})});
    }
  }

  MatrixOn<const T, B> embeddings() override {
    forward(std::nullopt);
    return out_;
  }

  StepResult<B, T> gradient() override {
    forward(this->steps_);
    const DeferredSum<B, T> ranking = this->ranking_loss();
    ops::scale(backend_, 1.0 / (layers_ + 1), d_out_, d_out_);
    Matrix<T, B>&d_h = h_, &d_x = messages_, &d_unit = table_.gradient;
    ops::copy(backend_, d_out_, d_h);
    ops::fill(backend_, 0, d_unit);
    for (Index l = layers_ - 1; l >= 0; --l) {
      const Layer& layer = stack_[l];
      const SpanOn<T, B> values = matrix_.values();
      ops::map<ops::Mapping::simd>(backend_, weight_, values, plain_, layer.cosines);
      matrix_.multiply(d_h, d_x);  // It is symmetric.
      layer.dropout.apply(this->steps_, d_x, d_x);

      // Through the weights. `out_` is free to hold the messages.
      layer.dropout.apply(this->steps_, layer.noisy, out_);
      matrix_.sampled_dots(d_h, out_, values);
      ops::map<ops::Mapping::simd>(backend_, weight_, values, plain_, layer.cosines, values);
      matrix_.multiply(layer.noisy, d_x, ops::Write::add);
      matrix_.multiply_transposed(layer.noisy, d_x, ops::Write::add);

      ops::add_scaled(backend_, residual_, d_h, d_x);
      ops::unit_rows_backward(backend_, layer.x.rows, layer.x.scales, d_x);
      ops::add_scaled(backend_, -residual_, d_h, d_unit);
      ops::add_scaled(backend_, residual_, d_x, d_unit);
      std::swap(d_h, d_x);
      ops::add_scaled(backend_, 1, d_out_, d_h);
    }
    ops::unit_rows_backward(backend_, unit_.rows, unit_.scales, d_unit);
    ops::add_scaled(backend_, 1, d_h, table_.gradient);
    return {ranking, this->l2_penalty()};
  }

 private:
  struct UnitRows {
    Matrix<T, B> rows;
    Buffer<T, B> scales;
  };

  struct Layer {
    UnitRows x;
    Matrix<T, B> noisy;
    Buffer<T, B> cosines;
    Dropout<B, T> dropout;
  };

  void forward(std::optional<Size> training_step) {
    ops::unit_rows(backend_, table_.values, unit_.rows, unit_.scales);
    ops::copy(backend_, table_.values, h_);
    ops::scale(backend_, 1.0 / (layers_ + 1), h_, out_);
    for (Index l = 0; l < layers_; ++l) {
      Layer& layer = stack_[l];
      ops::add_scaled(backend_, residual_, unit_.rows, h_);
      ops::unit_rows(backend_, h_, layer.x.rows, layer.x.scales);
      ops::copy(backend_, layer.x.rows, layer.noisy);
      if (training_step) noise_.add(*training_step, l, layer.noisy);
      matrix_.sampled_dots(layer.noisy, layer.noisy, layer.cosines);
      ops::map<ops::Mapping::simd>(backend_, weight_, matrix_.values(), plain_, layer.cosines);
      layer.dropout.apply(training_step, layer.noisy, messages_);
      matrix_.multiply(messages_, h_);
      ops::add_scaled(backend_, residual_, layer.x.rows, h_);
      ops::add_scaled(backend_, -residual_, unit_.rows, h_);
      ops::add_scaled(backend_, 1.0 / (layers_ + 1), h_, out_);
    }
  }

  double residual_;
  ApdaWeight<T> weight_;
  SignedNoise<B, T> noise_;
  ops::SparseMatrix<B, T> matrix_;
  Buffer<T, B> plain_;
  UnitRows unit_;
  Matrix<T, B> h_, messages_;
  std::vector<Layer> stack_;
};

}  // namespace drrec::baselines
