#pragma once

#include <string>
#include <utility>
#include <vector>

#include "drrec/models/baselines/detail/backbone.hpp"
#include "drrec/models/baselines/detail/node_graph.hpp"
#include "drrec/nn/activation.hpp"
#include "drrec/nn/linear.hpp"

namespace drrec::baselines {

/// A graph attention network (Veličković et al., 2018) with one head, in place of LightGCN's propagation.
/// Node a attends to its neighbours b and to itself:
///
///   v = h W + bias
///   s_ab = softmax over b of leaky_relu(v_a . p + v_b . q)
///   h'_a = elu(sum over b of s_ab v_b)
///
/// The output is the mean of the table and the layers.
template <Backend B, std::floating_point T = float>
class Gat : public Backbone<B, T> {
  using Base = Backbone<B, T>;
  using Base::backend_, Base::d_out_, Base::dim_, Base::layers_, Base::out_, Base::parameters_, Base::table_;

 public:
  // The rest serves a `Registry`, and is not public API.
  static Description describe() {
    return describe_graph_model("gat", "GAT", "Propagation with learned attention over the edges", {},
                                {{"lr", 0.03}, {"layers", 2}});
  }

  Gat(B& backend, const TrainingData& data, const Settings& settings)
      : Base(backend, data, settings),
        matrix_(with_loops(data.events).template normalized<T>(backend)),
        ones_(backend, out_.rows(), 1),
        ends_(backend, out_.rows(), 2),
        padded_(backend, out_.rows(), 4),
        d_h_(this->node_matrix()),
        d_v_(this->node_matrix()) {
    for (auto* matrix : {&ones_, &padded_}) ops::fill(backend, 1, *matrix);
    for (Index l = 0; l < layers_; ++l) {
      const std::string name = "layer" + std::to_string(l);
      stack_.push_back({{backend, parameters_, name + ".values", {dim_, dim_}},
                        {backend, parameters_, name + ".attention", {dim_, 2, false}},
                        this->node_matrix(),
                        this->node_matrix(),
                        {backend, matrix_.entries()},
                        {backend, matrix_.entries()}});
    }
  }

  MatrixOn<const T, B> embeddings() override {
    ops::scale(backend_, 1.0 / (layers_ + 1), table_.values, out_);
    for (Index l = 0; l < layers_; ++l) {
      Layer& layer = stack_[l];
      layer.values.forward(input_of(l), layer.v);
      layer.attention.forward(layer.v, ends_);
      // An edge's logit is the dot product of (v_a . p, 1) and (1, v_b . q).
      const MatrixOn<T, B> padded = padded_;
      ops::copy(backend_, ends_.view().middle_cols(0, 1), padded.middle_cols(0, 1));
      ops::copy(backend_, ends_.view().middle_cols(1, 1), padded.middle_cols(3, 1));
      matrix_.sampled_dots(padded.middle_cols(0, 2), padded.middle_cols(2, 2), layer.logits);
      activate<Activation::leaky_relu>(backend_, layer.logits);
      ops::copy(backend_, layer.logits, layer.shares);
      matrix_.softmax_rows(layer.shares);
      ops::copy(backend_, layer.shares, matrix_.values());
      matrix_.multiply(layer.v, layer.h);
      activate<Activation::elu>(backend_, layer.h);
      ops::add_scaled(backend_, 1.0 / (layers_ + 1), layer.h, out_);
    }
    return out_;
  }

  StepResult<B, T> gradient() override {
    embeddings();
    const DeferredSum<B, T> ranking = this->ranking_loss();
    parameters_.clear_gradients();
    ops::scale(backend_, 1.0 / (layers_ + 1), d_out_, d_out_);
    ops::copy(backend_, d_out_, d_h_);
    for (Index l = layers_ - 1; l >= 0; --l) {
      Layer& layer = stack_[l];
      activate_backward<Activation::elu>(backend_, layer.h, d_h_);
      ops::copy(backend_, layer.shares, matrix_.values());
      matrix_.multiply_transposed(d_h_, d_v_);

      const SpanOn<T, B> d_logits = matrix_.values();
      matrix_.sampled_dots(d_h_, layer.v, d_logits);
      matrix_.softmax_rows_backward(layer.shares, d_logits);
      activate_backward<Activation::leaky_relu>(backend_, layer.logits, d_logits);
      matrix_.multiply(ones_, ends_.view().middle_cols(0, 1));
      matrix_.multiply_transposed(ones_, ends_.view().middle_cols(1, 1));
      layer.attention.backward(layer.v, ends_, d_v_, ops::Write::add);

      layer.values.backward(input_of(l), d_v_, d_h_);
      ops::add_scaled(backend_, 1, d_out_, d_h_);
    }
    std::swap(table_.gradient, d_h_);
    return {ranking, this->l2_penalty()};
  }

 private:
  struct Layer {
    Linear<B, T> values, attention;
    Matrix<T, B> v, h;
    Buffer<T, B> logits, shares;
  };

  static NodeGraph with_loops(const Csr& events) {
    NodeGraph graph(events);
    for (Index node = 0; node < events.rows() + events.cols(); ++node) graph.join(node, node);
    return graph;
  }

  [[nodiscard]] MatrixOn<const T, B> input_of(Index layer) const {
    return layer == 0 ? table_.values : stack_[layer - 1].h;
  }

  ops::SparseMatrix<B, T> matrix_;
  Matrix<T, B> ones_;
  Matrix<T, B> ends_;  ///< Each node's v . p and v . q, and then their gradients.
  Matrix<T, B> padded_, d_h_, d_v_;
  std::vector<Layer> stack_;
};

}  // namespace drrec::baselines
