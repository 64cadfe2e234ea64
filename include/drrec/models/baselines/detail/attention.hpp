#pragma once

#include <string>
#include <vector>

#include "drrec/models/baselines/detail/network.hpp"
#include "drrec/nn/activation.hpp"
#include "drrec/nn/linear.hpp"

/// Additive attention over a history, and the layers that it is made of. Each `backward` follows the latest
/// `forward`, and adds to `d_x`.
namespace drrec::baselines {

/// Linear layers with no biases, and a tanh between each two.
template <Backend B, std::floating_point T>
class TanhLayers {
  using In = MatrixOn<const T, B>;
  using Out = MatrixOn<T, B>;

 public:
  /// `widths` starts with the input's.
  TanhLayers(B& backend, Parameters<B, T>& parameters, const std::string& name,
             const std::vector<Index>& widths)
      : backend_(&backend), hidden_(widths.size() - 2), d_hidden_(widths.size() - 2) {
    for (std::size_t l = 1; l < widths.size(); ++l)
      layers_.push_back(
          {backend, parameters, name + ".layer" + std::to_string(l), {widths[l - 1], widths[l], false}});
  }

  void forward(In x, Out y) {
    for (std::size_t l = 0; l < hidden_.size(); ++l) {
      layers_[l].forward(x, sized(hidden_[l], x.rows(), layers_[l].outputs()));
      activate<Activation::tanh>(*backend_, hidden_[l]);
      x = hidden_[l];
    }
    layers_.back().forward(x, y);
  }

  void backward(In x, In d_y, Out d_x, ops::Write write) {
    for (std::size_t l = hidden_.size(); l > 0; --l) {
      layers_[l].backward(hidden_[l - 1], d_y, sized_like(d_hidden_[l - 1], hidden_[l - 1]));
      activate_backward<Activation::tanh>(*backend_, hidden_[l - 1], d_hidden_[l - 1]);
      d_y = d_hidden_[l - 1];
    }
    layers_.front().backward(x, d_y, d_x, write);
  }

 private:
  B* backend_;
  std::vector<Linear<B, T>> layers_;
  std::vector<Matrix<T, B>> hidden_, d_hidden_;
};

/// A vector for each position of a history.
template <Backend B, std::floating_point T>
Parameter<B, T>& position_table(Parameters<B, T>& parameters, const Settings& settings) {
  return parameters.get("positions", settings["history_length"].as<Index>(), settings["dim"].as<Index>());
}

/// logits = tanh((x + p) W1) W2, where p is the vector of a token's position from the newest.
template <Backend B, std::floating_point T>
class AttentionLogits {
  using In = MatrixOn<const T, B>;
  using Out = MatrixOn<T, B>;

 public:
  AttentionLogits(B& backend, Parameters<B, T>& parameters, const std::string& name, const Settings& settings,
                  Index heads)
      : backend_(&backend),
        positions_(&position_table(parameters, settings)),
        layers_(backend, parameters, name, {positions_->values.cols(), positions_->values.cols(), heads}) {}

  void forward(const Segments<B, T>& histories, In x, Out logits) {
    ops::gather_rows(*backend_, positions_->values, histories.from_newest(), sized_like(placed_, x));
    ops::add_scaled(*backend_, 1, x, placed_);
    layers_.forward(placed_, logits);
  }

  void backward(const Segments<B, T>& histories, In d_logits, Out d_x) {
    layers_.backward(placed_, d_logits, sized_like(d_placed_, d_x), ops::Write::overwrite);
    ops::scatter_add_rows(*backend_, d_placed_, histories.from_newest(), positions_->gradient);
    ops::add_scaled(*backend_, 1, d_placed_, d_x);
  }

 private:
  B* backend_;
  Parameter<B, T>* positions_;
  TanhLayers<B, T> layers_;
  Matrix<T, B> placed_, d_placed_;
};

/// For each head, the sum of a history's x, weighted by the softmax of `AttentionLogits`.
template <Backend B, std::floating_point T>
class AttentionPool {
  using In = MatrixOn<const T, B>;
  using Out = MatrixOn<T, B>;

 public:
  AttentionPool(B& backend, Parameters<B, T>& parameters, const std::string& name, const Settings& settings,
                Index heads)
      : heads_(heads), logits_(backend, parameters, name, settings, heads) {}

  [[nodiscard]] Index heads() const { return heads_; }

  void forward(const Segments<B, T>& histories, In x, Out pooled) {
    logits_.forward(histories, x, sized(shares_, x.rows(), heads_));
    histories.softmax(shares_);
    histories.pool(shares_, x, pooled);
  }

  void backward(const Segments<B, T>& histories, In x, In d_pooled, Out d_x) {
    histories.spread(shares_, d_pooled, d_x, ops::Write::add);
    histories.match(x, d_pooled, sized_like(d_shares_, shares_));
    histories.softmax_backward(shares_, d_shares_);
    logits_.backward(histories, d_shares_, d_x);
  }

 private:
  Index heads_;
  AttentionLogits<B, T> logits_;
  Matrix<T, B> shares_, d_shares_;
};

}  // namespace drrec::baselines
