#pragma once

#include "drrec/models/baselines/detail/sequence_model.hpp"
#include "drrec/nn/gru.hpp"

namespace drrec::baselines {

/// GRU4Rec (Hidasi et al., 2016), as ComiRec's authors run it: one GRU, whose state is the user's vector.
template <Backend B, std::floating_point T>
class Gru4RecNetwork {
  using Out = MatrixOn<T, B>;

 public:
  // The rest serves `Gru4Rec`, and is not public API.
  static constexpr bool causal = true;

  static Description describe() {
    return describe_causal_model("gru4rec", "GRU4Rec", "A gated recurrent unit over the history", {});
  }

  Gru4RecNetwork(B& backend, Parameters<B, T>& parameters, const Settings& settings)
      : gru_(backend, parameters, "gru", {settings["dim"].as<Index>(), settings["dim"].as<Index>()}) {}

  [[nodiscard]] Outputs outputs() const { return {}; }

  void forward(const Pass<B, T>& pass, Out out) { gru_.forward(context_, pass.histories, pass.x, out); }

  void backward(const Pass<B, T>& pass, Out /*out*/, Out d_out, Out d_x) {
    gru_.backward(context_, pass.x, d_out, d_x, ops::Write::add);
  }

 private:
  Gru<B, T> gru_;
  typename Gru<B, T>::Context context_;
};

/// The model `gru4rec`, for a `Registry`: GRU4Rec (Hidasi et al., 2016). A user's vector is the last state of
/// a GRU over their items. In training, each item of a window predicts the next, by a softmax loss.
template <Backend B, std::floating_point T = float>
using Gru4Rec = SequenceModel<B, T, Gru4RecNetwork<B, T>>;

}  // namespace drrec::baselines
