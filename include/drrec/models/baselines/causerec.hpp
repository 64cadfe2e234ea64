#pragma once

#include <vector>

#include "drrec/models/baselines/detail/attention.hpp"
#include "drrec/models/baselines/detail/sequence_model.hpp"

namespace drrec::baselines {

/// CauseRec's encoder: the mean of 20 attention heads over the history, and three tanh layers.
template <Backend B, std::floating_point T>
class CauseRecNetwork {
  using Out = MatrixOn<T, B>;
  static constexpr Index heads = 20;

 public:
  // The rest serves `CauseRec`, and is not public API.
  static constexpr bool causal = false;

  CauseRecNetwork(B& backend, Parameters<B, T>& parameters, const Settings& settings)
      : CauseRecNetwork(backend, parameters, settings["dim"].as<Index>()) {}

  [[nodiscard]] Outputs outputs() const { return {}; }

  void forward(const Pass<B, T>& pass, Out out) {
    attention_.forward(pass.x, sized(shares_, pass.x.rows(), heads));
    pass.histories.softmax(shares_);
    ops::multiply(backend_, shares_, evenly_, sized(weights_, pass.x.rows(), 1));
    pass.histories.pool(weights_, pass.x, sized_like(pooled_, out));
    layers_.forward(pooled_, out);
  }

  void backward(const Pass<B, T>& pass, Out out, Out d_out, Out d_x) {
    layers_.backward(pooled_, d_out, sized_like(d_pooled_, out), ops::Write::overwrite);
    pass.histories.spread(weights_, d_pooled_, d_x, ops::Write::add);
    pass.histories.match(pass.x, d_pooled_, sized_like(d_weights_, weights_));
    ops::multiply(backend_, d_weights_, evenly_, sized_like(d_shares_, shares_), {.transpose_b = true});
    pass.histories.softmax_backward(shares_, d_shares_);
    attention_.backward(pass.x, d_shares_, d_x, ops::Write::add);
  }

 private:
  CauseRecNetwork(B& backend, Parameters<B, T>& parameters, Index dim)
      : backend_(backend),
        attention_(backend, parameters, "attention", {dim, dim, heads}),
        layers_(backend, parameters, "head", {dim, 4 * dim, 4 * dim, dim}),
        evenly_(backend, heads, 1) {
    ops::fill(backend, 1.0 / heads, evenly_);
  }

  B& backend_;
  TanhLayers<B, T> attention_, layers_;
  Matrix<T, B> evenly_, shares_, weights_, pooled_, d_shares_, d_weights_, d_pooled_;
};

/// Writes one token's item in each copy of the batch. Copy 0 is as observed. Copy 1 has similar items in
/// place of the dispensable ones, and the later copies have random items in place of the essential ones.
template <std::floating_point T>
struct DrawCounterfactuals {
  // The rest serves `CauseRec`, and is not public API.
  const Index* offsets;
  const Index* owners;
  const Index* items;
  const T* scores;  ///< Each token's product with its history's target.
  const T* unit_x;
  Index tokens, dim, copies;
  ops::RandomStream random;
  Index* drawn;

  static constexpr Index most_draws = 32;

  DRREC_HOST_DEVICE void operator()(Size t) const {
    const Index first = offsets[owners[t]], end = offsets[owners[t] + 1];
    Index rank = 0;
    for (Index u = first; u < end; ++u)
      rank += scores[u] > scores[t] || (scores[u] == scores[t] && u > t) ? 1 : 0;
    const bool essential = 2 * rank < end - first;
    const Size stream = t * (copies + 2 * most_draws);
    drawn[t] = items[t];
    drawn[tokens + t] = items[essential ? t : similar(t, stream + copies)];
    for (Size c = 2; c < copies; ++c)
      drawn[c * tokens + t] = items[essential ? random.below(stream + c, tokens) : t];
  }

  /// A token of the batch, by the softmax of its cosine with token t. It is found by rejection sampling.
  [[nodiscard]] DRREC_HOST_DEVICE Size similar(Size t, Size stream) const {
    for (Size draw = 0; draw < most_draws; ++draw) {
      const Size other = random.below(stream + 2 * draw, tokens);
      T cosine = 0;
      for (Index k = 0; k < dim; ++k) cosine += unit_x[t * dim + k] * unit_x[other * dim + k];
      if (random.uniform(stream + 2 * draw + 1) < ops::math::exp(cosine - 1)) return other;
    }
    return t;
  }
};

/// Turns a sample's four cosines, (f, f+), (f, f-), (y, f+) and (y, f-), into their gradients.
template <std::floating_point T>
struct CounterfactualLoss {
  // The rest serves `CauseRec`, and is not public API.
  T* cosines;
  T scale;
  T* terms;

  DRREC_HOST_DEVICE void operator()(Size s) const {
    namespace math = ops::math;
    T* c = cosines + 4 * s;
    const T near = math::sqrt(T(2.0001) - 2 * c[0]), far = math::sqrt(T(2.0001) - 2 * c[1]);
    const T margin = near - far + 1, excess = c[3] - T(0.5);
    terms[s] = math::max(margin, T(0)) + 1 - c[2] + math::max(excess, T(0));
    c[0] = margin > 0 ? -scale / near : T(0);
    c[1] = margin > 0 ? scale / far : T(0);
    c[2] = -scale;
    c[3] = excess > 0 ? scale : T(0);
  }
};

/// CauseRec (Zhang et al., 2021), in its item variant. The half of a history that is nearest to the target y
/// is essential. A history's vector f should stay near f+, that of a history whose other items were replaced,
/// and far from f-, the mean for histories whose essential items were. With all four of unit length, the loss
/// gains
///
///   max(0, |f - f+| - |f - f-| + 1) + (1 - y . f+) + max(0, y . f- - 0.5)
template <Backend B, std::floating_point T = float>
class CauseRec : public SequenceModel<B, T, CauseRecNetwork<B, T>> {
  using Base = SequenceModel<B, T, CauseRecNetwork<B, T>>;
  using Base::backend_, Base::batch_, Base::d_out_, Base::dim, Base::histories_, Base::out_, Base::table_;
  using Out = MatrixOn<T, B>;

 public:
  // The rest serves a `Registry`, and is not public API.
  static Description describe() {
    return describe_sequence_model("causerec", "CauseRec",
                                   "A contrast between each history and counterfactual ones",
                                   {{.name = "contrast",
                                     .value = 1.0,
                                     .help = "The weight of the counterfactual losses",
                                     .search = {0.1, 0.3, 1}},
                                    {"counterfactuals",
                                     2,
                                     "The number of histories, for each, with their essential items replaced",
                                     {1, 16}}},
                                   {{"lr", 2e-3}});
  }

  CauseRec(B& backend, const TrainingData& data, const Settings& settings)
      : Base(backend, data, settings),
        contrast_(settings["contrast"].as<double>()),
        copies_(2 + settings["counterfactuals"].as<Index>()),
        copied_(backend),
        pairs_(backend) {}

  StepResult<B, T> gradient() override {
    this->take_batch();
    draw_counterfactuals();
    this->forward(copied_, items_);
    const DeferredSum<B, T> ranking = this->ranking_loss(copy(out_, 0), copy(d_out_, 0));
    const DeferredSum<B, T> contrast = counterfactual_loss();
    this->backward(copied_, items_);
    return {ranking, contrast};
  }

 private:
  [[nodiscard]] Out copy(Out all, Index number) const {
    return all.middle_rows(number * histories_.size(), histories_.size());
  }

  /// One of two adjacent rows for each sample.
  [[nodiscard]] Out of_pair(Out pairs, Index which) const {
    return joined_rows(pairs, 2).middle_cols(which * dim(), dim());
  }

  void draw_counterfactuals() {
    const Index tokens = histories_.tokens();
    ops::gather_rows(backend_, table_.values, batch_.targets, sized(targets_, histories_.size(), dim()));
    ops::gather_rows(backend_, table_.values, batch_.histories.items, sized(unit_x_, tokens, dim()));
    histories_.match(unit_x_, targets_, sized(scores_, tokens, 1));
    x_scales_.resize(tokens);
    ops::unit_rows(backend_, unit_x_, unit_x_, x_scales_);
    items_.resize(Size{copies_} * tokens);
    ops::for_each(backend_, tokens,
                  DrawCounterfactuals<T>{histories_.offsets().data(),
                                         histories_.owners().data(),
                                         batch_.histories.items.data(),
                                         scores_.data(),
                                         unit_x_.data(),
                                         tokens,
                                         dim(),
                                         copies_,
                                         {this->seed_, 0, this->steps_},
                                         items_.data()});
    std::vector<Index> offsets{0};
    for (Index c = 0; c < copies_; ++c) {
      for (Index s = 1; s <= histories_.size(); ++s)
        offsets.push_back(c * tokens + histories_.host_offsets()[s]);
    }
    copied_.assign(offsets);
  }

  /// Adds to the gradients of the observed histories and the table, and overwrites those of the other copies.
  DeferredSum<B, T> counterfactual_loss() {
    const Index count = histories_.size();
    const Out all = sized(vectors_, 4 * count, dim()), d_all = sized_like(d_vectors_, all);
    const Out observed = all.middle_rows(0, 2 * count), imagined = all.middle_rows(2 * count, 2 * count);
    const Out d_observed = d_all.middle_rows(0, 2 * count),
              d_imagined = d_all.middle_rows(2 * count, 2 * count);
    ops::copy(backend_, copy(out_, 0), of_pair(observed, 0));
    ops::copy(backend_, targets_, of_pair(observed, 1));
    ops::fill(backend_, 0, imagined);
    for (Index c = 1; c < copies_; ++c)
      ops::add_scaled(backend_, 1, copy(out_, c), of_pair(imagined, c > 1 ? 1 : 0));
    scales_.resize(all.rows());
    ops::unit_rows(backend_, all, all, scales_);

    assign_equal(pairs_, count, 2);
    pairs_.match(observed, imagined, sized(cosines_, 2 * count, 2));
    terms_.resize(count);
    ops::for_each(backend_, count,
                  CounterfactualLoss<T>{cosines_.data(), static_cast<T>(contrast_ / count), terms_.data()});
    pairs_.spread(cosines_, imagined, d_observed);
    pairs_.pool(cosines_, observed, d_imagined);

    ops::unit_rows_backward(backend_, all, scales_, d_all);
    ops::add_scaled(backend_, 1, of_pair(d_observed, 0), copy(d_out_, 0));
    ops::scatter_add_rows(backend_, of_pair(d_observed, 1), batch_.targets, table_.gradient);
    for (Index c = 1; c < copies_; ++c)
      ops::copy(backend_, of_pair(d_imagined, c > 1 ? 1 : 0), copy(d_out_, c));
    return ops::sum(backend_, terms_, contrast_ / count);
  }

  double contrast_;
  Index copies_;
  Segments<B, T> copied_;  ///< The histories of all copies.
  Segments<B, T> pairs_;   ///< Its tokens are each sample's f and y.
  Buffer<Index, B> items_;
  Buffer<T, B> x_scales_, scales_, terms_;
  Matrix<T, B> targets_, unit_x_, scores_, vectors_, d_vectors_, cosines_;
};

}  // namespace drrec::baselines
