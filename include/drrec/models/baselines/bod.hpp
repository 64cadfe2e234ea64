#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "drrec/graph/edge_batch.hpp"
#include "drrec/models/baselines/detail/backbone.hpp"
#include "drrec/nn/activation.hpp"
#include "drrec/nn/linear.hpp"

namespace drrec::baselines {

/// BOD's formulas for one sample. Of each array, element k is for its positive pair and k + n for its
/// negative.
template <std::floating_point T>
struct BodSample {
  // The rest serves `Bod`, and is not public API.
  Size n;
  const T *scores, *weights;

  /// By how much the negative pair leads.
  [[nodiscard]] DRREC_HOST_DEVICE T margin(Size k) const {
    return weights[n + k] * scores[n + k] - weights[k] * scores[k];
  }
};

/// Overwrites a sample's ranking loss, softplus(margin), and the gradient of the batch's mean loss by its two
/// scores.
template <std::floating_point T>
struct BodRanking {
  // The rest serves `Bod`, and is not public API.
  BodSample<T> sample;
  T *terms, *d_scores;

  DRREC_HOST_DEVICE void operator()(Size k) const {
    const T slope = ops::math::sigmoid(sample.margin(k)) / static_cast<T>(sample.n);
    terms[k] = ops::math::softplus(sample.margin(k));
    d_scores[k] = -slope * sample.weights[k];
    d_scores[sample.n + k] = slope * sample.weights[sample.n + k];
  }
};

/// The derivative, by a sample's weights, of the rate at which its ranking loss changes as its scores move.
template <std::floating_point T>
struct BodRankingByWeights {
  // The rest serves `Bod`, and is not public API.
  BodSample<T> sample;
  const T* moves;
  T* d_weights;

  DRREC_HOST_DEVICE void operator()(Size k) const {
    const Size j = sample.n + k;
    const T share = ops::math::sigmoid(sample.margin(k)), slope = share / static_cast<T>(sample.n);
    const T bend = (1 - share) * (sample.weights[j] * moves[j] - sample.weights[k] * moves[k]);
    d_weights[k] = -slope * (moves[k] + bend * sample.scores[k]);
    d_weights[j] = slope * (moves[j] + bend * sample.scores[j]);
  }
};

/// exp(-2 |a - b|^2) for unit vectors.
template <std::floating_point T>
struct GaussianOfCosine {
  // The rest serves `Bod`, and is not public API.
  DRREC_HOST_DEVICE auto operator()(auto cosine) const { return ops::math::exp(T(4) * cosine - T(4)); }
};

/// BOD (Wang et al., 2023). A small network, the generator, weighs each pair of a user and an item. With
/// those weights w held constant, LightGCN trains in mini-batches on
///
///   softplus(w_uj s_uj - w_ui s_ui)  +  w_ui |unit z_u - unit z_i|^2  +  uniformity
///
/// After each epoch, the generator takes a step that makes the table's gradients of the first two terms
/// agree.
template <Backend B, std::floating_point T = float>
class Bod : public Backbone<B, T> {
  using Base = Backbone<B, T>;
  using Base::backend_, Base::d_out_, Base::dim_, Base::graph_, Base::out_, Base::propagation_, Base::steps_;
  using In = MatrixOn<const T, B>;
  using Out = MatrixOn<T, B>;

 public:
  // The rest serves a `Registry` and the tests, and is not public API.
  static Description describe() {
    return describe_graph_model(
        "bod", "BOD", "LightGCN with learned weights that make two losses agree",
        {{.name = "alignment",
          .value = 1.0,
          .help = "The weight of the alignment loss",
          .search = {0.03, 0.1, 0.3, 1}},
         {.name = "uniformity",
          .value = 1.0,
          .help = "The weight of the uniformity loss, relative to that of alignment",
          .search = {0.2, 0.5, 1, 2}},
         {"generator_lr", 1e-3, "The learning rate of the network that weighs pairs", Range::positive()},
         batch_option(32768)});
  }

  Bod(B& backend, const TrainingData& data, const Settings& settings)
      : Base(backend, data, settings),
        alignment_(settings["alignment"].as<double>()),
        uniformity_(alignment_ * settings["uniformity"].as<double>()),
        batcher_(backend, data.events, {settings["batch"].as<Index>(), this->seed_}),
        generator_(backend, {{.lr = settings["generator_lr"].as<double>()}, this->seed_}),
        first_(backend, generator_, "generator.first", {2 * dim_, 64}),
        second_(backend, generator_, "generator.second", {64, 1}) {
    std::vector<T> identity(Size{dim_} * dim_);
    for (Size c = 0; c < dim_; ++c) identity[c * dim_ + c] = 1;
    identity_ = {backend, identity};
  }

  [[nodiscard]] Index steps_per_epoch() const { return batcher_.steps_per_epoch(); }

  StepResult<B, T> step() {
    const StepResult<B, T> result = Base::step();
    if (steps_ % steps_per_epoch() == 0) {
      generator_gradient();
      generator_.update();
    }
    return result;
  }

  Parameters<B, T>& generator() { return generator_; }

  void visit_state(StateVisitor<B> auto& visit) {
    Base::visit_state(visit);
    generator_.visit_state(visit);
  }

  StepResult<B, T> gradient() override {
    start_batch();
    weigh();
    return gradient_at_these_weights();
  }

  /// The same with the weights of the last call, which makes the gradient exact.
  StepResult<B, T> gradient_with_old_weights() {
    start_batch();
    return gradient_at_these_weights();
  }

  /// The generator's loss: the sum of 1 - cosine between the two gradients, over the columns of the users'
  /// table and of the items'. Overwrites the generator's gradients.
  double generator_gradient() {
    for (auto* matrix : {&of_ranking_, &of_alignment_}) matrix->resize(graph_.nodes(), dim_);
    start_batch();
    weigh();
    rank();
    align();
    pass_to_table(d_pairs_, of_ranking_);
    ops::fill(backend_, 0, d_pairs_);
    ops::scale_rows(backend_, positive_weights(), pulls_, positives(d_pairs_));
    pass_to_table(d_pairs_, of_alignment_);
    double loss = mismatch(this->users(of_ranking_.view()), this->users(of_alignment_.view()));
    loss += mismatch(this->items(of_ranking_.view()), this->items(of_alignment_.view()));

    // `of_ranking_` and `of_alignment_` now hold the loss's derivatives by the two gradients. Propagation is
    // symmetric, so propagating each gives the direction in which the outputs move.
    d_weights_.resize(2 * n_, 1);
    moves_.resize(2 * Size{n_});
    direction_of(of_ranking_);
    ops::row_dots(backend_, left(d_pairs_), right(pairs_), moves_);
    ops::row_dots(backend_, left(pairs_), right(d_pairs_), d_scores_);
    ops::add_scaled(backend_, 1, d_scores_, moves_);
    ops::for_each(backend_, n_, BodRankingByWeights<T>{samples(), moves_.data(), d_weights_.data()});
    direction_of(of_alignment_);
    ops::row_dots(backend_, positives(d_pairs_), pulls_, terms_);
    ops::add_scaled(backend_, 1, terms_, d_weights_.values().subspan(0, n_));

    generator_.clear_gradients();
    activate_backward<Activation::sigmoid>(backend_, weights_, d_weights_);
    d_hidden_.resize(2 * n_, first_.outputs());
    second_.backward(hidden_, d_weights_, d_hidden_);
    activate_backward<Activation::relu>(backend_, hidden_, d_hidden_);
    first_.backward(pairs_, d_hidden_);
    return loss;
  }

 private:
  // A matrix of pairs has a user's vector on the left and an item's on the right, and the positives on top.
  [[nodiscard]] Out left(Out pairs) const { return pairs.middle_cols(0, dim_); }
  [[nodiscard]] Out right(Out pairs) const { return pairs.middle_cols(dim_, dim_); }
  [[nodiscard]] Out positives(Out pairs) const { return pairs.middle_rows(0, n_); }
  [[nodiscard]] SpanOn<const T, B> positive_weights() const { return weights_.values().subspan(0, n_); }
  [[nodiscard]] BodSample<T> samples() const { return {n_, scores_.data(), weights_.data()}; }

  /// Calls visit(rows of `nodes`, their IDs, their place in `pairs`) for each of the four blocks.
  void for_each_block(Out nodes, Out pairs, const auto& visit) {
    for (const Index first : {0, n_}) {
      visit(this->users(nodes), batch_.users, left(pairs).middle_rows(first, n_));
      visit(this->items(nodes), first == 0 ? batch_.positives : batch_.negatives,
            right(pairs).middle_rows(first, n_));
    }
  }

  void gather(Out nodes, Out pairs) {
    for_each_block(nodes, pairs,
                   [&](In rows, auto ids, Out block) { ops::gather_rows(backend_, rows, ids, block); });
  }

  void pass_to_table(Out d_pairs, Out d_table) {
    ops::fill(backend_, 0, d_out_);
    for_each_block(d_out_, d_pairs,
                   [&](Out rows, auto ids, In block) { ops::scatter_add_rows(backend_, block, ids, rows); });
    propagation_.forward(graph_, d_out_, d_table);
  }

  /// Overwrites `d_pairs_` with how the pairs move if the table moves by `change`.
  void direction_of(In change) {
    propagation_.forward(graph_, change, d_out_);
    gather(d_out_, d_pairs_);
  }

  void start_batch() {
    batch_ = batcher_.batch(steps_);
    n_ = batch_.size();
    for (auto* matrix : {&pairs_, &d_pairs_}) matrix->resize(2 * n_, 2 * dim_);
    this->embeddings();
    gather(out_, pairs_);
  }

  void weigh() {
    hidden_.resize(2 * n_, first_.outputs());
    weights_.resize(2 * n_, 1);
    first_.forward(pairs_, hidden_);
    activate<Activation::relu>(backend_, hidden_);
    second_.forward(hidden_, weights_);
    activate<Activation::sigmoid>(backend_, weights_.values());
  }

  StepResult<B, T> gradient_at_these_weights() {
    const double ranking = rank(), alignment = alignment_ * align();
    ops::scale_rows(backend_, positive_weights(), pulls_, pulls_);
    ops::add_scaled(backend_, alignment_, pulls_, positives(d_pairs_));
    double uniformity = spread(0, 0, uniformity_ / 2);
    uniformity += spread(0, dim_, uniformity_ / 4);
    uniformity += spread(n_, dim_, uniformity_ / 4);
    pass_to_table(d_pairs_, this->table_.gradient);
    return {ranking, this->l2_penalty().value() + alignment + uniformity};
  }

  /// The ranking loss. Overwrites `d_pairs_`.
  double rank() {
    for (auto* array : {&scores_, &d_scores_}) array->resize(2 * Size{n_});
    terms_.resize(n_);
    ops::row_dots(backend_, left(pairs_), right(pairs_), scores_);
    ops::for_each(backend_, n_, BodRanking<T>{samples(), terms_.data(), d_scores_.data()});
    ops::scale_rows(backend_, d_scores_, right(pairs_), left(d_pairs_));
    ops::scale_rows(backend_, d_scores_, left(pairs_), right(d_pairs_));
    return ops::sum(backend_, terms_, 1.0 / n_).value();
  }

  /// The alignment loss. Overwrites `pulls_` with its gradient by the positive pairs, were their weights 1.
  double align() {
    for (auto* matrix : {&units_, &pulls_}) matrix->resize(n_, 2 * dim_);
    scales_.resize(2 * Size{n_});
    const auto one_by_one = [&](Matrix<T, B>& pairs) { return Out(pairs.data(), 2 * n_, dim_); };
    ops::unit_rows(backend_, one_by_one(pairs_), one_by_one(units_), scales_);
    ops::copy(backend_, left(units_), left(pulls_));
    ops::add_scaled(backend_, -1, right(units_), left(pulls_));
    ops::row_dots(backend_, left(pulls_), left(pulls_), terms_);
    ops::scale(backend_, -2.0 / n_, left(pulls_), right(pulls_));
    ops::scale(backend_, 2.0 / n_, left(pulls_), left(pulls_));
    ops::unit_rows_backward(backend_, one_by_one(units_), scales_, one_by_one(pulls_));
    ops::multiply_elements(backend_, positive_weights(), terms_, terms_);
    return ops::sum(backend_, terms_, 1.0 / n_).value();
  }

  /// The uniformity of the block of the pairs that starts at this row and column, times `weight`: the log of
  /// the mean Gaussian kernel. To keep the cost linear, it pairs the rows only within groups. Adds to
  /// `d_pairs_`.
  double spread(Index row, Index column, double weight) {
    constexpr Index group = 256;
    const auto block = [&](Out pairs) { return pairs.middle_rows(row, n_).middle_cols(column, dim_); };
    for (auto* matrix : {&units_, &d_units_}) matrix->resize(n_, dim_);
    scales_.resize(n_);
    ops::unit_rows(backend_, block(pairs_), units_, scales_);
    double total = 0, compared = 0;
    for (Index first = 0; first < n_; first += group) {
      const Index count = std::min(group, n_ - first);
      const In rows = units_.view().middle_rows(first, count);
      kernel_.resize(count, count);
      ops::multiply(backend_, rows, rows, kernel_, {.transpose_b = true});
      ops::map<ops::Mapping::simd>(backend_, GaussianOfCosine<T>{}, kernel_, kernel_);
      ops::fill(backend_, 0, Out(kernel_.data(), count, 1, count + 1));  // The diagonal.
      ops::multiply(backend_, kernel_, rows, d_units_.view().middle_rows(first, count));
      total += ops::sum(backend_, kernel_.values()).value();
      compared += count * (count - 1);
    }
    if (compared == 0) return 0;
    ops::unit_rows_backward(backend_, units_, scales_, d_units_);
    ops::add_scaled(backend_, 8 * weight / total, d_units_, block(d_pairs_));
    return weight * std::log(total / compared);
  }

  /// The sum over the columns of 1 - cosine. Replaces each matrix with the gradient by it.
  double mismatch(Out a, Out b) {
    const In identity(identity_.data(), dim_, dim_);  // A product with it transposes.
    for (auto* matrix : {&units_, &d_units_}) matrix->resize(2 * dim_, a.rows());
    scales_.resize(2 * Size{dim_});
    const auto half = [&](Out columns, Index which) { return columns.middle_rows(which * dim_, dim_); };
    for (const Index k : {0, 1})
      ops::multiply(backend_, identity, k == 0 ? a : b, half(units_, k), {.transpose_b = true});
    ops::unit_rows(backend_, units_, units_, scales_);
    for (const Index k : {0, 1}) ops::scale(backend_, -1, half(units_, 1 - k), half(d_units_, k));
    ops::unit_rows_backward(backend_, units_, scales_, d_units_);
    for (const Index k : {0, 1})
      ops::multiply(backend_, half(d_units_, k), identity, k == 0 ? a : b, {.transpose_a = true});
    scales_.resize(dim_);
    ops::row_dots(backend_, half(units_, 0), half(units_, 1), scales_);
    return dim_ - ops::sum(backend_, scales_).value();
  }

  double alignment_, uniformity_;
  EdgeBatcher<B> batcher_;
  Parameters<B, T> generator_;
  Linear<B, T> first_, second_;
  EdgeBatch<B> batch_;
  Index n_ = 0;  ///< The number of edges in the batch.
  Matrix<T, B> pairs_, d_pairs_, pulls_, hidden_, d_hidden_, weights_, d_weights_, of_ranking_, of_alignment_;
  Matrix<T, B> units_, d_units_, kernel_;
  Buffer<T, B> identity_, scores_, d_scores_, moves_, terms_, scales_;
};

}  // namespace drrec::baselines
