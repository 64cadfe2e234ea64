#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "drrec/core/detail/cached.hpp"
#include "drrec/eval/top_k.hpp"
#include "drrec/forms/prior.hpp"
#include "drrec/forms/vectors.hpp"
#include "drrec/graph/detail/spectral_start.hpp"
#include "drrec/graph/dro_edge_weights.hpp"
#include "drrec/graph/edge_addition.hpp"
#include "drrec/graph/fold_in.hpp"
#include "drrec/graph/propagation.hpp"
#include "drrec/loss/bpr.hpp"
#include "drrec/loss/cosine_softmax.hpp"
#include "drrec/loss/l2.hpp"
#include "drrec/loss/negatives.hpp"
#include "drrec/models/detail/learned_features.hpp"
#include "drrec/models/dr_gnn/detail/description.hpp"
#include "drrec/optim/adam.hpp"
#include "drrec/optim/initialize.hpp"
#include "drrec/registry/step.hpp"

namespace drrec {

/// A loss over the graph's edges that overwrites d_out. It may return a plain double. `DrGnnOptions::loss`
/// still decides how the negatives are laid out and how the model is served.
template <class L, class B, class T>
concept GraphLoss = std::same_as<L, BuiltIn> ||
    requires(L& loss, const NormalizedAdjacency<B, T>& graph, SpanOn<const Index, B> negatives,
             MatrixOn<const T, B> out, MatrixOn<T, B> d_out) {
  { loss.forward_backward(graph, negatives, out, d_out) } -> std::convertible_to<DeferredSum<B, T>>;
};

/// A rule that overwrites a weight for each edge, added ones included, from the table.
template <class R, class B, class T>
concept EdgeWeightRule = std::same_as<R, BuiltIn> ||
    requires(R& rule, const NormalizedAdjacency<B, T>& graph, MatrixOn<const T, B> table,
             EdgeView<T, B> weights) {
  rule.forward(graph, table, weights);
};

/// A sampler that overwrites negatives in the two layouts of `NegativeSampler`.
template <class S, class B, class T>
concept GraphSampler = std::same_as<S, BuiltIn> ||
    requires(S& sampler, const NormalizedAdjacency<B, T>& graph, Size step, SpanOn<Index, B> negatives) {
  sampler.per_edge(graph, step, negatives);
  sampler.per_user(graph, step, negatives);
};

namespace detail {

template <class... Parts>
concept AllBuiltIn = (std::same_as<Parts, BuiltIn> && ...);

/// The caller's part if there is one, and else the library's.
template <std::move_constructible Own, std::move_constructible Standard>
auto& plugged(Own& own, Standard& standard) {
  if constexpr (std::same_as<Own, BuiltIn>) {
    return standard;
  } else {
    return own;
  }
}

}  // namespace detail

/// DR-GNN (Wang et al., 2024): LightGCN, trained under worst-case edge weights on a graph with added edges,
/// and served on the plain graph. One step is one epoch over all edges.
template <Backend B, std::floating_point T = float, GraphLoss<B, T> Loss = BuiltIn,
          EdgeWeightRule<B, T> Rule = BuiltIn, GraphSampler<B, T> Sampler = BuiltIn>
class DrGnn {
 public:
  /// `interactions` has a row for each user, with their items. It is copied, and `backend` must outlive the
  /// model. The last three arguments are for plug-ins. Throws `OptionError` for an option that is out of
  /// range, and `Error` if there are no interactions.
  DrGnn(B& backend, const Csr& interactions, const DrGnnOptions& options = {}, Loss loss = {}, Rule rule = {},
        Sampler sampler = {})
      : DrGnn(backend, WeightedCsr{interactions, {}}, options, std::move(loss), std::move(rule),
              std::move(sampler)) {}

  /// With event weights.
  DrGnn(B& backend, WeightedCsr interactions, const DrGnnOptions& options = {}, Loss loss = {},
        Rule rule = {}, Sampler sampler = {})
      : DrGnn(backend, interactions, options, Ranks(), std::move(loss), std::move(rule), std::move(sampler)) {
  }

  /// With the items' features, which are copied. An item with no interaction is then ranked by its tokens
  /// alone.
  DrGnn(B& backend, const Csr& interactions, const ItemFeatures& features,
        const DrGnnOptions& options = {}) requires detail::AllBuiltIn<Loss, Rule, Sampler>
      : DrGnn(backend, interactions, options) {
    learn_from(&features);
  }

  /// On several ranks. `interactions` has this rank's users, who follow those of the ranks before it, and a
  /// column for every item. The rank holds and ranks these users alone, and the loss is that of all.
  DrGnn(B& backend, const Ranks& ranks, WeightedCsr interactions,
        const DrGnnOptions& options = {}) requires detail::AllBuiltIn<Loss, Rule, Sampler>
      : DrGnn(backend, interactions, options, ranks, {}, {}, {}) {}

  /// As a registry makes it.
  DrGnn(B& backend, const TrainingData& data,
        const Settings& settings) requires detail::AllBuiltIn<Loss, Rule, Sampler>
      : DrGnn(backend, data.ranks, WeightedCsr{data.events, data.weights(settings)},
              detail::options_of<DrGnnOptions>(settings)) {
    trend_ = settings.number_or("trend", 0);
    learn_from(data.features);
  }

  /// Its name, presets and options.
  static Description describe() { return detail::describe_dr_gnn(); }

  /// One Adam step: `gradient` and then `update`. Once edges have been added it allocates nothing, and
  /// on one rank it never waits for a GPU.
  template <std::invocable<Phase> Observer = detail::IgnorePhases>
  StepResult<B, T> step(Observer&& finished = {}) {
    // A recorded step cannot be replayed with plug-ins, whose work may differ from step to step, or on
    // several ranks, which exchange data through the host.
    if (!detail::AllBuiltIn<Loss, Rule, Sampler> || ranks().several()) recording_.forget();
    start_step(finished);
    backend_->repeat(recording_, graph_.weight_count(), [this] {
      compute_gradient();
      apply_gradient();
    });
    return finish_step(finished);
  }

  /// The first half of a step. It adds edges if they are due, and computes the loss and its gradient without
  /// changing the table.
  template <std::invocable<Phase> Observer = detail::IgnorePhases>
  StepResult<B, T> gradient(Observer&& finished = {}) {
    recording_.forget();
    start_step(finished);
    compute_gradient();
    pending_ = true;
    return {ranking_, penalty_};
  }

  /// Between the halves, calls visit(name, matrix) with the gradient of each parameter. The visitor may
  /// change it.
  template <std::invocable<const char*, MatrixOn<T, B>> Visitor>
  void visit_gradients(Visitor&& visit) {
    require_gradient();
    visit("table", learned(d_table()));
    if (!features_) return;
    visit("id_rows", items(d_table()));
    visit("token_rows", features_->d_tokens());
  }

  /// The second half of a step, which applies the gradient. It returns what `gradient` did.
  template <std::invocable<Phase> Observer = detail::IgnorePhases>
  StepResult<B, T> update(Observer&& finished = {}) {
    require_gradient();
    pending_ = false;
    apply_gradient();
    return finish_step(finished);
  }

  /// Always 1, because a step covers all edges.
  [[nodiscard]] Index steps_per_epoch() const { return 1; }

  /// The served vectors, users above items: the table propagated over the plain graph. They are valid until
  /// the next step. They share the gradient's memory, so a call between the halves of a step discards it.
  MatrixOn<const T, B> embeddings() {
    pending_ = false;
    recording_.forget();
    make_items();
    (options_.precision == Precision::full ? propagation_ : unrounded_)
        .forward(context_, graph_, table_, out_);
    return out_;
  }

  /// The best k items for each query. Someone who was not in training is folded in from their history.
  Rankings recommend(const Queries& queries, Index k) {
    TopK<B, T> top(*backend_, {k, scoring()});
    const MatrixOn<const T, B> served = embeddings();
    const std::vector<T> bias = detail::item_bias<T>(options_.popularity_penalty, trend_,
                                                     popularity_.counts(), graph_.data().item_weights);
    Rankings lists = top.rank(query_vectors(*backend_, graph_, served, queries), items(served),
                              queries.excluded, bias, queries.only.get());
    return popularity_.complete(&lists, queries, k, queries.only.get());
  }

  /// What is served and saved: the served vectors, and the table for updates to start from.
  Form freeze() {
    const MatrixOn<const T, B> served = embeddings();
    Form form = vectors_form<T>(*backend_, users(served), items(served), scoring());
    form.keep<T>(*backend_, "user_layer0", users(table()));
    form.keep<T>(*backend_, "item_layer0", items(table()));
    if (const auto& weights = graph_.data().item_weights; !weights.empty())
      form.tensors.add("item_weights", weights);
    if (features_) features_->keep_in(form);
    return form;
  }

  /// Takes the table from a form that has a row for each of this graph's users and items.
  void start_from(const Form& form) requires std::same_as<T, float> {
    form.restore(*backend_, "user_layer0", users(table_.view()));
    form.restore(*backend_, "item_layer0", items(table_.view()));
    if (features_) features_->start_from(form);
  }

  /// Frees the largest arrays that serving does not need. No step may follow.
  void end_training() {
    adam_ = Adam<B, T>(*backend_);
    d_out_ = {};
  }

  /// Calls visit(name, matrix) for everything that is learned.
  template <std::invocable<const char*, MatrixOn<T, B>> Visitor>
  void visit_parameters(Visitor&& visit) {
    visit("table", learned(table_.view()));
    if (features_) features_->visit_parameters(visit);
  }

  /// The parameters, the optimiser, the added edges and the position. Plug-ins' state is their owner's to
  /// keep.
  template <StateVisitor<B> Visitor>
  void visit_state(Visitor& visit) {
    recording_.forget();
    visit("steps", steps_);
    visit("table", table_.values());
    adam_.visit_state(visit, "adam", Size{learned(table_.view()).rows()} * options_.dim);
    if (features_) features_->visit_state(visit);
    Size grown = graph_.data().rounds > 0 ? 1 : 0;
    Buffer<Index, B> added(*backend_, graph_.users(), no_index);
    backend_->copy(added.data(), graph_.added_items().data(), graph_.added_items().size() * sizeof(Index));
    visit("grown", grown);
    visit("added_items", added.view());
    const std::vector<Index> checked = to_host(*backend_, added.view());
    detail::require_indices("added_items", Span<const Index>(checked), no_index, graph_.items());
    if (grown != 0 && ranks().any(checked != to_host(*backend_, graph_.added_items())))
      graph_.set_added_edges(added);
    backend_->synchronize();
  }

  /// How many values at the start of an array of the state are this rank's alone. All ranks have the rest.
  [[nodiscard]] std::optional<Size> own_values(std::string_view name) const {
    if (name == "table" || name == "adam.means" || name == "adam.squares")
      return Size{graph_.users()} * options_.dim;
    return name == "added_items" ? std::optional<Size>(graph_.users()) : std::nullopt;
  }

  /// The layer-0 vectors, users above items. With features, the items' are those that the latest step or
  /// ranking used.
  [[nodiscard]] MatrixOn<const T, B> table() const { return table_; }
  /// The dot product with the BPR loss, and the cosine with the softmax loss.
  [[nodiscard]] Scoring scoring() const { return detail::scoring_of(options_); }
  /// The training graph, with the edges that the latest round added.
  [[nodiscard]] const NormalizedAdjacency<B, T>& graph() const { return graph_; }
  /// The options, with `tau` and `l2` filled in.
  [[nodiscard]] const DrGnnOptions& options() const { return options_; }
  /// The back end that it was made on.
  [[nodiscard]] B& backend() const { return *backend_; }
  /// The ranks that share the training. By default there is one.
  [[nodiscard]] const Ranks& ranks() const { return graph_.data().ranks; }

  // The rest serves checkpoints and `freeze`, and is not public API.

  static constexpr bool ignores_repeats = true;
  [[nodiscard]] Settings settings() const { return detail::settings_of(options_); }
  static Settings defaults() { return detail::settings_of(DrGnnOptions{}); }
  [[nodiscard]] bool is_trained() const { return steps_ > 0 && !untrained_; }
  void set_untrained(bool untrained) { untrained_ = untrained; }
  [[nodiscard]] bool was_trained_on(const Csr& events) const {
    return events.rows() == graph_.users() && events.entries() == graph_.edges();
  }

 private:
  DrGnn(B& backend, WeightedCsr interactions, const DrGnnOptions& options, const Ranks& ranks, Loss loss,
        Rule rule, Sampler sampler)
      : backend_(&backend),
        options_(detail::resolved(options)),
        dro_(backend, {options_.alpha, options_.gamma, options_.normalization, options_.precision}),
        addition_(backend, {options_.candidates, options_.seed}),
        propagation_(backend, {options_.layers, options_.precision}),
        unrounded_(backend, {options_.layers}),
        sampler_(backend, {options_.seed}),
        l2_(backend, {options_.l2.value_or(0)}),
        adam_(backend, {options_.lr, options_.beta1, options_.beta2}),
        own_loss_(std::move(loss)),
        own_rule_(std::move(rule)),
        own_sampler_(std::move(sampler)),
        graph_(backend, interactions, ranks),
        blocks_(graph_, shared_by()),
        bpr_(backend, {options_.tau.value_or(0), options_.precision, blocks_.size}),
        softmax_(backend, {options_.tau.value_or(0), options_.precision, blocks_.size}),
        popularity_(graph_.data().item_degrees) {
    detail::require(graph_.data().all_edges.total > 0, "DrGnn: there are no interactions to train on");
    negatives_.resize(detail::to_index(
        "users x negatives", uses_bpr() ? graph_.edges() : Size{blocks_.count} * options_.negatives));
    for (auto* matrix : {&table_, &out_, &d_out_}) matrix->resize(graph_.nodes(), options_.dim);
    const auto fill = [&](MatrixOn<T, B> rows, Size first_row) {
      detail::fill_random(backend, rows, {options_.seed}, 0.1, true, first_row);
    };
    fill(users(table_.view()), graph_.data().all_users.first);
    fill(items(table_.view()), graph_.data().all_users.total);
    detail::spectral_start(backend, graph_, options_.spectral_rounds, options_.precision, table_, out_);
  }

  /// The two parts of a matrix that has a row for each node.
  [[nodiscard]] auto users(auto rows) const { return rows.middle_rows(0, graph_.users()); }
  [[nodiscard]] auto items(auto rows) const { return rows.middle_rows(graph_.users(), graph_.items()); }

  /// The rows of the table that are parameters. With features, the items' are made from others.
  [[nodiscard]] auto learned(auto rows) const { return features_ ? users(rows) : rows; }

  DRREC_COLD void learn_from(const ItemFeatures* features) {
    if (!detail::uses(features, options_.features)) return;
    const AdamOptions adam{options_.lr, options_.beta1, options_.beta2};
    features_.emplace(*backend_, *features, popularity_.counts(), items(table()),
                      detail::LearnedFeaturesOptions{options_.features,
                                                     0.1,
                                                     {adam.lr * options_.id_rate, adam.beta1, adam.beta2},
                                                     adam,
                                                     options_.seed});
    make_items();
  }

  void make_items() {
    if (features_) features_->make(items(table_.view()));
  }

  void apply_gradient() {
    adam_.step(learned(table_.view()), learned(d_table()));
    if (features_) features_->step(items(d_table()));
  }

  [[nodiscard]] bool uses_bpr() const { return options_.loss == GraphLossKind::bpr; }

  /// So few share a negative that a step draws each item twice. One that it missed would only be pulled.
  [[nodiscard]] Index shared_by() const {
    detail::require<OptionError>(options_.shared_by == 1 || detail::AllBuiltIn<Loss, Sampler>,
                                 "a loss or a sampler of your own needs a `shared_by` of 1");
    const auto& data = graph_.data();
    const Size needed = uses_bpr() ? data.all_edges.total : data.all_users.total * options_.negatives;
    const Size most = needed / (2 * Size{std::max(graph_.items(), 1)});
    return static_cast<Index>(std::clamp<Size>(most, 1, options_.shared_by));
  }

  template <std::invocable<Phase> Observer>
  void start_step(Observer& finished) {
    pending_ = false;
    const double decay = std::exp2(-static_cast<double>(steps_) / options_.lr_half_life);
    const double lr = std::max(options_.lr * decay, detail::smallest_option);
    adam_.set_lr(lr);
    if (features_) features_->set_lr(std::max(lr * options_.id_rate, detail::smallest_option), lr);
    make_items();
    if (!edges_are_due()) return;
    addition_.add_edges(graph_, table_, steps_);
    finished(Phase::edge_addition);
  }

  void compute_gradient() {
    sample_negatives();
    propagate_with_worst_case_weights();
    ranking_ = ranking_loss();
    detail::all_reduce(*backend_, ranks(), detail::values_of<B, T>(items(d_out_.view())));
    propagation_.backward(context_, d_out_, d_table());  // The weights count as constants.
    penalty_ = l2_.forward_backward(graph_, penalized_negatives(), table_, d_table());
    if (features_) features_->backward(items(d_table()));
    detail::add_up(ranks(), 1, ranking_, penalty_);
  }

  template <std::invocable<Phase> Observer>
  StepResult<B, T> finish_step(Observer& finished) {
    ++steps_;
    finished(Phase::optimization);
    return {ranking_, penalty_};
  }

  [[nodiscard]] bool edges_are_due() const {
    return options_.gamma > 0 && options_.layers > 0 && steps_ > 0 && steps_ % options_.add_edges_every == 0;
  }

  /// False if every edge weight would be 1, as in LightGCN.
  [[nodiscard]] bool weighted() const {
    return options_.layers > 0 && (!std::same_as<Rule, BuiltIn> || options_.alpha != no_dro ||
                                   graph_.weight_count() > graph_.edges());
  }

  /// Once the loss is known the output is no longer needed, so the table's gradient reuses its memory.
  MatrixOn<T, B> d_table() { return out_; }

  void require_gradient() const {
    detail::require(pending_,
                    "DrGnn: there is no gradient; call gradient() first, and rank only after update()");
  }

  void sample_negatives() {
    auto& sampler = detail::plugged(own_sampler_, sampler_);
    if (blocks_.size > 1) {
      uses_bpr() ? sampler_.per_edge(graph_, steps_, negatives_.view(), blocks_.size)
                 : sampler_.per_block(graph_, blocks_.size, steps_, negatives_.view());
    } else if (uses_bpr()) {
      sampler.per_edge(graph_, steps_, negatives_.view());
    } else {
      sampler.per_user(graph_, steps_, negatives_.view());
    }
    if (features_)
      features_->keep_to_sold(steps_,
                              uses_bpr() ? graph_.data().all_edges.first : blocks_.first * options_.negatives,
                              negatives_);
  }

  /// The L2 penalty counts BPR's negatives, and not those of the softmax loss.
  SpanOn<const Index, B> penalized_negatives() {
    return negatives_.view().subspan(0, uses_bpr() ? negatives_.size() : 0);
  }

  /// Overwrites `out_` with the mean of the layers.
  void propagate_with_worst_case_weights() {
    if (!weighted()) return propagation_.forward(context_, graph_, table_, out_);
    const EdgeView<T, B> weights = weight_arrays();
    detail::plugged(own_rule_, dro_).forward(graph_, table(), weights);
    propagation_.forward(context_, graph_, {weights.to_users, weights.to_items}, table_, out_);
  }

  EdgeView<T, B> weight_arrays() {
    to_users_.resize(graph_.weight_count());
    if (options_.normalization == Normalization::per_user) return to_users_;
    to_items_.resize(graph_.weight_count());
    return {to_users_, to_items_};
  }

  DeferredSum<B, T> ranking_loss() {
    const auto run = [&](auto& loss) -> DeferredSum<B, T> {
      return loss.forward_backward(graph_, std::as_const(negatives_).view(), std::as_const(out_).view(),
                                   d_out_.view());
    };
    return uses_bpr() ? run(detail::plugged(own_loss_, bpr_)) : run(detail::plugged(own_loss_, softmax_));
  }

  B* backend_;
  DrGnnOptions options_;
  DroEdgeWeights<B, T> dro_;
  EdgeAddition<B, T> addition_;
  Propagation<B, T> propagation_;
  Propagation<B, T> unrounded_;  ///< For serving a model that trains in mixed precision.
  NegativeSampler<B> sampler_;
  L2Penalty<B, T> l2_;
  Adam<B, T> adam_;
  Loss own_loss_;
  Rule own_rule_;
  Sampler own_sampler_;
  NormalizedAdjacency<B, T> graph_;
  detail::UserBlocks blocks_;  ///< Of the users who share negatives.
  BprLoss<B, T> bpr_;
  CosineSoftmaxLoss<B, T> softmax_;
  detail::PopularItems popularity_;
  std::optional<detail::LearnedFeatures<B, T>> features_;
  double trend_ = 0;  ///< The option `trend`, which `DrGnnOptions` lacks.
  typename Propagation<B, T>::Context context_;
  Matrix<T, B> table_, out_, d_out_;
  Buffer<T, B> to_users_, to_items_;
  Buffer<Index, B> negatives_;
  Size steps_ = 0;
  bool untrained_ = false;               ///< Set if `fit` has gone back to the initial parameters.
  DeferredSum<B, T> ranking_, penalty_;  ///< Of the latest gradient.
  bool pending_ = false;                 ///< Set while a gradient waits for `update`.
  detail::Cached<typename B::Recording> recording_;
};

}  // namespace drrec
