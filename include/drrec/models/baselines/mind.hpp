#pragma once

#include "drrec/models/baselines/detail/routing.hpp"
#include "drrec/models/baselines/detail/sequence_model.hpp"
#include "drrec/nn/activation.hpp"
#include "drrec/nn/linear.hpp"

namespace drrec::baselines {

/// MIND (Li et al., 2019). Each item votes with x S, routing gathers the votes into capsules v, and the
/// interests are relu(v W + b).
template <Backend B, std::floating_point T>
class MindNetwork {
  using Out = MatrixOn<T, B>;

 public:
  // The rest serves `Mind`, and is not public API.
  static constexpr bool causal = false;

  static Description describe() {
    Option rounds = rounds_option();
    rounds.applies = has_several_vectors;
    return describe_sequence_model("mind", "MIND", "Several interests, by dynamic routing",
                                   {interests_option(4), lambda_option(), rounds});
  }

  MindNetwork(B& backend, Parameters<B, T>& parameters, const Settings& settings)
      : backend_(&backend),
        vote_(backend, parameters, "vote", {settings["dim"].as<Index>(), settings["dim"].as<Index>(), false}),
        last_(backend, parameters, "last", {vote_.outputs(), vote_.outputs()}),
        routing_(backend, settings, 0) {}

  [[nodiscard]] Outputs outputs() const { return {routing_.capsules()}; }

  void forward(const Pass<B, T>& pass, Out out) {
    vote_.forward(pass.x, sized_like(votes_, pass.x));
    routing_.forward(pass, votes_, votes_, sized_like(capsules_, out));
    last_.forward(capsules_, out);
    activate<Activation::relu>(*backend_, out);
  }

  void backward(const Pass<B, T>& pass, Out out, Out d_out, Out d_x) {
    activate_backward<Activation::relu>(*backend_, out, d_out);
    last_.backward(capsules_, d_out, sized_like(d_capsules_, out));
    routing_.backward(pass.histories, d_capsules_, sized_like(d_votes_, d_x));
    vote_.backward(pass.x, d_votes_, d_x, ops::Write::add);
  }

 private:
  B* backend_;
  Linear<B, T> vote_, last_;
  Routing<B, T> routing_;
  Matrix<T, B> votes_, capsules_, d_votes_, d_capsules_;
};

/// The model `mind`, for a `Registry`: MIND (Li et al., 2019). Dynamic routing gathers a user's items into
/// `interests` vectors, and an item's score is its best over them. `MindNetwork` has the equations.
template <Backend B, std::floating_point T = float>
using Mind = SequenceModel<B, T, MindNetwork<B, T>>;

}  // namespace drrec::baselines
