#pragma once

#include <utility>

#include "drrec/models/baselines/detail/contrast.hpp"
#include "drrec/models/baselines/detail/noise.hpp"

namespace drrec::baselines {

/// XSimGCL (Yu et al., 2023). Training adds noise to each layer, and contrasts the output with the first
/// layer. The output is the mean of the layers without the table:
///
///   x_l = A x_(l-1) + noise,    out = (x_1 + ... + x_L) / L
template <Backend B, std::floating_point T = float>
class XSimGcl : public Backbone<B, T> {
  using Base = Backbone<B, T>;
  using Base::backend_, Base::d_out_, Base::graph_, Base::layers_, Base::out_, Base::propagation_,
      Base::steps_, Base::table_;

 public:
  // The rest serves a `Registry`, and is not public API.
  static Description describe() {
    return describe_graph_model("xsimgcl", "XSimGCL",
                                "LightGCN with noisy layers, and a contrastive loss between them",
                                contrast_options(0.03, 0.2, {noise_option(0.2)}));
  }

  XSimGcl(B& backend, const TrainingData& data, const Settings& settings)
      : Base(backend, data, settings),
        noise_(backend, settings),
        contrast_(backend, data.events, settings),
        first_(this->node_matrix()),
        last_(this->node_matrix()),
        next_(this->node_matrix()) {}

  MatrixOn<const T, B> embeddings() override {
    forward(false);
    return out_;
  }

  StepResult<B, T> gradient() override {
    forward(true);
    const DeferredSum<B, T> ranking = this->ranking_loss();
    Matrix<T, B>& d_first = next_;
    ops::fill(backend_, 0, d_first);
    const double contrast = contrast_.forward_backward(steps_, out_, first_, d_out_, d_first);
    // All layers together pass (d_out + A d_out + ... + A^(L-1) d_out) / L to the first.
    shallower_.forward(graph_, d_out_, last_);
    ops::add_scaled(backend_, 1, last_, d_first);
    propagation_.layer(graph_, d_first, table_.gradient);
    return {ranking, this->l2_penalty().value() + contrast};
  }

 private:
  void forward(bool training) {
    for (Index l = 0; l < layers_; ++l) {
      Matrix<T, B>& x = l == 0 ? first_ : next_;
      propagation_.layer(graph_, l == 0 ? table_.values : (l == 1 ? first_ : last_), x);
      if (training) noise_.add(steps_, l, x);
      if (l == 0) {
        ops::scale(backend_, 1.0 / layers_, x, out_);
      } else {
        ops::add_scaled(backend_, 1.0 / layers_, x, out_);
        std::swap(last_, next_);
      }
    }
  }

  Propagation<B, T> shallower_{backend_, {layers_ - 1}};
  SignedNoise<B, T> noise_;
  Contrast<B, T> contrast_;
  Matrix<T, B> first_, last_, next_;
};

}  // namespace drrec::baselines
