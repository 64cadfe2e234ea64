#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "drrec/models/baselines/detail/attention.hpp"
#include "drrec/models/baselines/detail/sequence_model.hpp"
#include "drrec/nn/causal_attention.hpp"
#include "drrec/nn/layer_norm.hpp"

namespace drrec::baselines {

/// One block of SASRec:
///
///   n = layer_norm(x),   a = n + attention(n Wq, x Wk, x Wv)
///   m = layer_norm(a),   y = m + dropout(dropout(relu(m W1 + b1)) W2 + b2)
template <Backend B, std::floating_point T>
class SasRecBlock {
  using In = MatrixOn<const T, B>;
  using Out = MatrixOn<T, B>;

 public:
  // The rest serves `SasRecNetwork`, and is not public API.
  SasRecBlock(B& backend, Parameters<B, T>& parameters, const Settings& settings, Index number)
      : SasRecBlock(
            backend, parameters, "block" + std::to_string(number), settings["dim"].as<Index>(),
            settings["heads"].as<Index>(),
            {settings["dropout"].as<double>(), settings["seed"].as<std::uint64_t>(), 1 + 3 * number}) {}

  /// The result is valid until the next call.
  In forward(const Pass<B, T>& pass, In x) {
    x_ = x;
    first_norm_.forward(x, sized_like(n_, x));
    const Out projected = sized(projected_, x.rows(), 3 * x.cols());
    queries_.forward(n_, projected.middle_cols(0, x.cols()));
    keys_and_values_.forward(x, projected.middle_cols(x.cols(), 2 * x.cols()));
    attention_.forward(context_, pass.histories, thirds<const T>(projected_), sized_like(a_, x), pass.step);
    ops::add_scaled(*backend_, 1, n_, a_);

    second_norm_.forward(a_, sized_like(m_, x));
    inner_.forward(m_, sized_like(hidden_, x));
    activate<Activation::relu>(*backend_, hidden_);
    inner_dropout_.apply(pass.step, hidden_, hidden_);
    outer_.forward(hidden_, sized_like(y_, x));
    outer_dropout_.apply(pass.step, y_, y_);
    ops::add_scaled(*backend_, 1, m_, y_);
    return y_;
  }

  /// Turns `d` from the gradient of y into that of x.
  void backward(const Pass<B, T>& pass, Out d) {
    const Index dim = d.cols();
    outer_dropout_.apply(pass.step, d, sized_like(d_outer_, d));
    outer_.backward(hidden_, d_outer_, sized_like(d_hidden_, d));
    inner_dropout_.apply(pass.step, d_hidden_, d_hidden_);
    activate_backward<Activation::relu>(*backend_, hidden_, d_hidden_);
    inner_.backward(m_, d_hidden_, d, ops::Write::add);
    second_norm_.backward(a_, d, d);

    const Out d_projected = sized_like(d_projected_, projected_);
    attention_.backward(context_, thirds<const T>(projected_), d, thirds<T>(d_projected));
    queries_.backward(n_, d_projected.middle_cols(0, dim), d, ops::Write::add);
    first_norm_.backward(x_, d, d);
    keys_and_values_.backward(x_, d_projected.middle_cols(dim, 2 * dim), d, ops::Write::add);
  }

 private:
  SasRecBlock(B& backend, Parameters<B, T>& parameters, const std::string& name, Index dim, Index heads,
              DropoutOptions dropout)
      : backend_(&backend),
        first_norm_(backend, parameters, name + ".first_norm", {dim}),
        second_norm_(backend, parameters, name + ".second_norm", {dim}),
        queries_(backend, parameters, name + ".queries", {dim, dim, false}),
        keys_and_values_(backend, parameters, name + ".keys_and_values", {dim, 2 * dim, false}),
        inner_(backend, parameters, name + ".inner", {dim, dim}),
        outer_(backend, parameters, name + ".outer", {dim, dim}),
        attention_(backend, {heads, dropout}),
        inner_dropout_(backend, {dropout.rate, dropout.seed, dropout.stream + 1}),
        outer_dropout_(backend, {dropout.rate, dropout.seed, dropout.stream + 2}) {}

  template <std::floating_point U>
  static AttentionInputs<B, U> thirds(MatrixOn<U, B> all) {
    const Index dim = all.cols() / 3;
    return {all.middle_cols(0, dim), all.middle_cols(dim, dim), all.middle_cols(2 * dim, dim)};
  }

  B* backend_;
  LayerNorm<B, T> first_norm_, second_norm_;
  Linear<B, T> queries_, keys_and_values_, inner_, outer_;
  CausalAttention<B, T> attention_;
  typename CausalAttention<B, T>::Context context_;
  Dropout<B, T> inner_dropout_, outer_dropout_;
  In x_;
  Matrix<T, B> n_, projected_, a_, m_, hidden_, y_, d_outer_, d_hidden_, d_projected_;
};

/// SASRec (Kang and McAuley, 2018): blocks of causal self-attention on sqrt(dim) x + p, and a last layer
/// norm.
template <Backend B, std::floating_point T>
class SasRecNetwork {
  using Out = MatrixOn<T, B>;

 public:
  // The rest serves `SasRec`, and is not public API.
  static constexpr bool causal = true;

  static Description describe() {
    Description model = describe_causal_model(
        "sasrec", "SASRec", "Causal self-attention over the history",
        {{.name = "blocks",
          .value = 2,
          .help = "The number of attention blocks",
          .range = {1, 100},
          .search = {1, 2, 3}},
         {"heads", 1, "The number of attention heads, which must divide the width", {1, 1 << 10}}},
        {{"lr", 2e-3}});
    model.check = [](const Settings& s) {
      if (s["dim"].as<Index>() % s["heads"].as<Index>() != 0) throw OptionError("`heads` must divide `dim`");
    };
    return model;
  }

  SasRecNetwork(B& backend, Parameters<B, T>& parameters, const Settings& settings)
      : backend_(&backend),
        positions_(&position_table(parameters, settings)),
        norm_(backend, parameters, "last_norm", {positions_->values.cols()}) {
    for (Index n = 0; n < settings["blocks"].as<Index>(); ++n)
      blocks_.emplace_back(backend, parameters, settings, n);
  }

  [[nodiscard]] Outputs outputs() const { return {}; }

  void forward(const Pass<B, T>& pass, Out out) {
    ops::gather_rows(*backend_, positions_->values, pass.histories.from_oldest(), sized_like(placed_, out));
    ops::add_scaled(*backend_, std::sqrt(out.cols()), pass.x, placed_);
    last_ = placed_;
    for (auto& block : blocks_) last_ = block.forward(pass, last_);
    norm_.forward(last_, out);
  }

  void backward(const Pass<B, T>& pass, Out /*out*/, Out d_out, Out d_x) {
    norm_.backward(last_, d_out, d_out);
    for (auto block = blocks_.rbegin(); block != blocks_.rend(); ++block) block->backward(pass, d_out);
    ops::scatter_add_rows(*backend_, d_out, pass.histories.from_oldest(), positions_->gradient);
    ops::add_scaled(*backend_, std::sqrt(d_out.cols()), d_out, d_x);
  }

 private:
  B* backend_;
  Parameter<B, T>* positions_;
  LayerNorm<B, T> norm_;
  std::vector<SasRecBlock<B, T>> blocks_;
  Matrix<T, B> placed_;
  MatrixOn<const T, B> last_;
};

/// The model `sasrec`, for a `Registry`: SASRec (Kang and McAuley, 2018). A user's vector is the last output
/// of causal self-attention over their items. It trains with a softmax loss, in place of the paper's one
/// negative for each item. `SasRecBlock` has the equations.
template <Backend B, std::floating_point T = float>
using SasRec = SequenceModel<B, T, SasRecNetwork<B, T>>;

}  // namespace drrec::baselines
