#pragma once

#include <cstdint>
#include <string>

#include "drrec/models/baselines/detail/attention.hpp"
#include "drrec/models/baselines/mgnm.hpp"

namespace drrec::baselines {

/// Overwrites `rows` with a random permutation of 0 to `count` - 1.
struct DrawPermutation {
  // The rest serves `PermutationWeights`, and is not public API.
  ops::RandomStream random;
  Index count;
  Index* rows;
  DRREC_HOST_DEVICE void operator()(Size s) const { rows[s] = random.permuted(static_cast<Index>(s), count); }
};

/// The logistic loss of an observed sample, and that of a shuffled one, which follows `count` places later.
template <std::floating_point T>
struct ClassifyShuffles {
  // The rest serves `PermutationWeights`, and is not public API.
  const T* logits;
  Index count;
  T* d_logits;
  T* terms;

  DRREC_HOST_DEVICE void operator()(Size row) const {
    const T sign = row < count ? T(1) : T(-1);
    terms[row] = ops::math::softplus(sign * logits[row]);
    d_logits[row] = sign * ops::math::sigmoid(sign * logits[row]) / static_cast<T>(2 * count);
  }
};

/// Permutation weighting (Arbour et al., 2021). A classifier learns to tell samples whose interests were each
/// shuffled across the batch from the observed ones. A sample's odds of being shuffled then estimate the
/// weight that would make the interests independent. The classifier is linear in the sum of their pairwise
/// products.
template <Backend B, std::floating_point T = float>
class PermutationWeights {
  using Out = MatrixOn<T, B>;

 public:
  // The rest serves `PermutationWeighted`, and is not public API.
  PermutationWeights(B& backend, Index dim, std::uint64_t seed)
      : backend_(backend),
        seed_(seed),
        parameters_(backend, {{.lr = 0.01}, seed}),
        classifier_(backend, parameters_, "classifier", {dim, 1}) {}

  /// Returns the classifier's loss, and overwrites its gradients. `interests` has `each` adjacent rows for a
  /// sample.
  DeferredSum<B, T> classify(MatrixOn<const T, B> interests, Index each, Size step) {
    const Index count = interests.rows() / each, dim = interests.cols();
    const Out interest = sized(interest_, 2 * count, dim);
    for (auto* matrix : {&features_, &earlier_}) ops::fill(backend_, 0, sized_like(*matrix, interest));
    rows_.resize(count);
    for (Index k = 0; k < each; ++k) {
      const MatrixOn<const T, B> observed = joined_rows(interests, each).middle_cols(k * dim, dim);
      const ops::RandomStream random(seed_, 1000 + k, step);
      ops::for_each(backend_, count, DrawPermutation{random, count, rows_.data()});
      ops::copy(backend_, observed, interest.middle_rows(0, count));
      ops::gather_rows(backend_, observed, rows_, interest.middle_rows(count, count));
      ops::multiply_elements(backend_, earlier_, interest, sized_like(product_, interest));
      ops::add_scaled(backend_, 1, product_, features_);
      ops::add_scaled(backend_, 1, interest, earlier_);
    }
    classifier_.forward(features_, sized(logits_, 2 * count, 1));
    terms_.resize(logits_.rows());
    ops::for_each(
        backend_, logits_.rows(),
        ClassifyShuffles<T>{logits_.data(), count, sized_like(d_logits_, logits_).data(), terms_.data()});
    parameters_.clear_gradients();
    classifier_.backward(features_, d_logits_);
    return ops::sum(backend_, terms_, 1.0 / logits_.rows());
  }

  /// The odds of the latest batch's samples, to a power, and scaled to a mean of 1.
  SpanOn<T, B> weights(double power) {
    const Index count = logits_.rows() / 2;
    ops::scale(backend_, power, {logits_.data(), 1, count}, sized(weights_, 1, count));
    ops::softmax_rows(backend_, weights_);
    ops::scale(backend_, count, weights_, weights_);
    return weights_.values();
  }

  /// The mean square of those weights. A batch is worth as much as one that is this many times smaller.
  DeferredSum<B, T> mean_square() {
    ops::multiply_elements(backend_, weights_, weights_, sized_like(squares_, weights_));
    return ops::sum(backend_, squares_.values(), 1.0 / weights_.cols());
  }

  Parameters<B, T>& parameters() { return parameters_; }

 private:
  B& backend_;
  std::uint64_t seed_;
  Parameters<B, T> parameters_;
  Linear<B, T> classifier_;
  Buffer<Index, B> rows_;
  Buffer<T, B> terms_;
  Matrix<T, B> interest_, earlier_, product_, features_, logits_, d_logits_, weights_, squares_;
};

/// A network with several interests, trained with permutation weights in place of DESMIL's.
template <Backend B, std::floating_point T, Network<B, T> Net>
class PermutationWeighted : public SequenceModel<B, T, Net> {
  using Base = SequenceModel<B, T, Net>;

 public:
  // The rest serves a `Registry`, and is not public API.
  static Description describe() {
    Description model = Net::describe();
    model.help = model.title + ", with sample weights from a classifier of shuffled interests";
    model.name += "-pw";
    model.title += " + PW";
    std::erase_if(model.options, [](const Option& option) { return option.name == std::string("lambda"); });
    // The classifier soon tells nearly all shuffles apart, so a power of 1 would put most of a batch's weight
    // on a few samples.
    model.options.push_back({.name = "odds_power",
                             .value = 0.1,
                             .help = "A sample's weight is its odds of being shuffled, to this power",
                             .range = {0, 10},
                             .search = {0.03, 0.1, 0.3},
                             .applies = has_several_vectors});
    return model;
  }

  PermutationWeighted(B& backend, const TrainingData& data, const Settings& settings)
      : Base(backend, data, settings),
        power_(settings["odds_power"].as<double>()),
        permutation_(backend, this->dim(), this->seed_) {}

  StepResult<B, T> step() override {
    StepResult<B, T> result = Base::step();
    permutation_.parameters().update();
    result.report("classifier_loss", classifier_loss_);
    result.report("mean_square_weight", mean_square_);
    return result;
  }

  void visit_state(StateVisitor<B> auto& visit) {
    Base::visit_state(visit);
    permutation_.parameters().visit_state(visit);
  }

 private:
  SpanOn<const T, B> batch_weights(MatrixOn<const T, B> interests) override {
    classifier_loss_ = permutation_.classify(interests, this->network_.outputs().vectors(), this->steps_);
    const SpanOn<T, B> weights = permutation_.weights(power_);
    mean_square_ = permutation_.mean_square();
    ops::multiply_elements(this->backend_, weights, Base::batch_weights(interests), weights);
    return weights;
  }

  double power_;
  PermutationWeights<B, T> permutation_;
  DeferredSum<B, T> classifier_loss_, mean_square_;
};

/// ComiRec-SA (Cen et al., 2020), as the built-in model has it: an attention head for each interest.
template <Backend B, std::floating_point T>
class ComiRecNetwork {
  using Out = MatrixOn<T, B>;

 public:
  // The rest serves `ComiRecPw`, and is not public API.
  static constexpr bool causal = false;

  static Description describe() {
    return describe_sequence_model("comirec", "ComiRec-SA", "", {interests_option(2)});
  }

  ComiRecNetwork(B& backend, Parameters<B, T>& parameters, const Settings& settings)
      : pool_(backend, parameters, "attention", settings, settings["interests"].as<Index>()) {}

  [[nodiscard]] Outputs outputs() const { return {pool_.heads()}; }

  void forward(const Pass<B, T>& pass, Out out) { pool_.forward(pass.histories, pass.x, out); }

  void backward(const Pass<B, T>& pass, Out /*out*/, Out d_out, Out d_x) {
    pool_.backward(pass.histories, pass.x, d_out, d_x);
  }

 private:
  AttentionPool<B, T> pool_;
};

/// The model `comirec-pw`, for a `Registry`: ComiRec-SA (Cen et al., 2020), with the sample weights of
/// permutation weighting (Arbour et al., 2021). `PermutationWeights` has the method.
template <Backend B, std::floating_point T = float>
using ComiRecPw = PermutationWeighted<B, T, ComiRecNetwork<B, T>>;

/// The model `mgnm-pw`, for a `Registry`: MGNM (Tian et al., 2022), with the sample weights of permutation
/// weighting (Arbour et al., 2021). `PermutationWeights` has the method.
template <Backend B, std::floating_point T = float>
using MgnmPw = PermutationWeighted<B, T, MgnmNetwork<B, T>>;

}  // namespace drrec::baselines
