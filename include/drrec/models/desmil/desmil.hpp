#pragma once

#include <concepts>
#include <optional>
#include <string_view>
#include <vector>

#include "drrec/core/detail/cached.hpp"
#include "drrec/eval/top_k.hpp"
#include "drrec/forms/detail/item_vectors.hpp"
#include "drrec/forms/prior.hpp"
#include "drrec/loss/negatives.hpp"
#include "drrec/loss/sampled_softmax.hpp"
#include "drrec/models/desmil/detail/description.hpp"
#include "drrec/models/detail/learned_features.hpp"
#include "drrec/optim/adam.hpp"
#include "drrec/optim/detail/row_exchange.hpp"
#include "drrec/optim/rms_prop.hpp"
#include "drrec/registry/step.hpp"
#include "drrec/sequence/detail/user_clusters.hpp"
#include "drrec/sequence/group_weights.hpp"
#include "drrec/sequence/interest_selection.hpp"
#include "drrec/sequence/sample_weights.hpp"

namespace drrec {

/// A visitor of both kinds of gradient: a dense one, and the rows of a table that a batch touched.
template <class V, class B, class T>
concept GradientVisitor = requires(V& visit, MatrixOn<T, B> dense, RowGradient<B, T>& rows) {
  visit("", dense);
  visit("", rows);
};

/// DESMIL (Liu et al., 2023): multi-interest attention whose training samples are weighted so as to lessen
/// the dependence between interests.
template <Backend B, std::floating_point T = float>
class Desmil {
 public:
  /// `sequences` has each user's items, oldest first.
  Desmil(B& backend, const Csr& sequences, const DesmilOptions& options = {})
      : Desmil(backend, WeightedCsr{sequences, {}}, options) {}

  /// With event weights. A sample counts as much as its target does.
  Desmil(B& backend, WeightedCsr sequences, const DesmilOptions& options = {})
      : Desmil(backend, Ranks(), sequences, options) {}

  /// With the items' features, which are copied. An item with no event is then ranked by its tokens alone.
  Desmil(B& backend, const Csr& sequences, const ItemFeatures& features, const DesmilOptions& options = {})
      : Desmil(backend, sequences, options) {
    learn_from(&features, popularity_.counts());
  }

  /// On several ranks. `sequences` has this rank's users, who follow those of the ranks before it, and a
  /// column for every item. The rank computes their samples of each batch, and the loss is that of the whole
  /// batch.
  Desmil(B& backend, const Ranks& ranks, WeightedCsr sequences, const DesmilOptions& options = {})
      : backend_(&backend),
        options_(options),
        ranks_(ranks),
        extractor_(backend, detail::extractor_options(options)),
        selection_(backend),
        sampler_(backend, {options.seed}),
        loss_(backend, detail::loss_options(options)),
        table_adam_(backend, {.lr = options.lr, .lazy = options.lazy_adam}),
        attention_adam_(backend, {.lr = options.lr}),
        batcher_(backend, sequences.events,
                 {options.batch, options.history_length, options.min_history, options.order, options.seed},
                 ranks),
        weights_(backend, batcher_.samples(), {options.lambda, options.sigma, options.mean_one}, ranks),
        popularity_(ranks.sums(sequences.events.column_counts())),
        d_table_(backend),
        exchange_(backend) {
    detail::require_count("negatives", options.negatives, 1, 1 << 20);
    negatives_.resize(options.negatives);
    table_.resize(sequences.events.cols(), options.dim);
    attention_.resize(detail::to_index("the attention's parameters", extractor_.parameter_count()));
    d_attention_.resize(attention_.size());
    if (detail::uses_rms_prop(options))
      table_rms_prop_.emplace(backend, table_.rows(), options.dim, RmsPropOptions{.lr = options.lr});
    fill_glorot(backend, table_.view(), {options.seed});
    extractor_.initialize(attention_);
    if (ranks.any(!sequences.weights.empty())) keep_event_weights(sequences);
    if (options.group_dro == 0) return;
    if (ranks.several()) detail::require_divisible(options);
    const std::vector<Index> target_events = to_host(backend, batcher_.target_events());
    groups_.emplace(backend, detail::clusters_of_events(sequences.events, target_events, options.seed),
                    GroupWeightsOptions{options.group_dro});
  }

  /// As a registry makes it.
  Desmil(B& backend, const TrainingData& data, const Settings& settings)
      : Desmil(backend, data.ranks, WeightedCsr{data.events, data.weights(settings)},
               detail::options_of<DesmilOptions>(settings)) {
    const Span<const Index> counts = data.item_counts.empty() ? popularity_.counts() : data.item_counts;
    learn_from(data.features, counts);
    item_weights_.assign(data.item_weights.begin(), data.item_weights.end());
    if (const std::vector<float> own = data.weights(settings);
        item_weights_.empty() && ranks_.any(!own.empty()))
      item_weights_ = detail::column_weights({data.events, own}, ranks_);
    bias_ = detail::item_bias<T>(settings.number_or("popularity_penalty", 0), settings.number_or("trend", 0),
                                 counts, item_weights_);
  }

  /// What serves its form.
  using Encoder = DesmilEncoder<B>;

  /// Its name, presets and options.
  static Description describe() { return detail::describe_desmil(); }

  /// One Adam step and one step of the sample weights, on the next batch: `gradient` and then `update`. On
  /// one rank it allocates nothing once warm, and it never waits for a GPU.
  template <std::invocable<Phase> Observer = detail::IgnorePhases>
  StepResult<B, T> step(Observer&& finished = {}) {
    pending_ = false;
    if (ranks_.several()) recording_.forget();  // Exchanges through the host cannot be replayed.
    backend_->repeat(recording_, batcher_.padded_shape(steps_), [this] {
      compute_next_gradient();
      apply_gradient();
    });
    return finish_step(finished);
  }

  /// The same on the caller's batch and negatives.
  template <std::invocable<Phase> Observer = detail::IgnorePhases>
  StepResult<B, T> step_on(const HistoryBatch<B>& batch, SpanOn<const Index, B> negatives,
                           Observer&& finished = {}) {
    gradient_on(batch, negatives);
    return update(finished);
  }

  /// The first half of a step. It computes the next batch's loss and gradients without changing a parameter.
  /// No phase ends in it; it takes an observer so that all models can be driven alike.
  template <std::invocable<Phase> Observer = detail::IgnorePhases>
  StepResult<B, T> gradient(Observer&& /*finished*/ = {}) {
    return first_half([this] { compute_next_gradient(); });
  }

  /// The same on the caller's batch and negatives. `batch.samples` must stay valid until `update`.
  StepResult<B, T> gradient_on(const HistoryBatch<B>& batch, SpanOn<const Index, B> negatives) {
    return first_half([&] { compute_gradient(batch, negatives); });
  }

  /// Between the halves, calls visit("table", row_gradient) and visit("attention", matrix). With features,
  /// "id_rows" and "token_rows" take the place of "table". The visitor may change them. The sample weights
  /// belong to the batch's own samples, and move in `update`.
  template <GradientVisitor<B, T> Visitor>
  void visit_gradients(Visitor&& visit) {
    require_gradient();
    visit(features_ ? "id_rows" : "table", d_table_);
    if (features_) visit("token_rows", features_->d_token_rows());
    visit("attention", MatrixOn<T, B>(d_attention_.data(), 1, static_cast<Index>(d_attention_.size())));
  }

  /// The second half of a step, which applies the gradients and then moves the batch's sample weights. It
  /// returns what `gradient` did, with the HSIC added.
  template <std::invocable<Phase> Observer = detail::IgnorePhases>
  StepResult<B, T> update(Observer&& finished = {}) {
    require_gradient();
    pending_ = false;
    apply_gradient();
    return finish_step(finished);
  }

  /// The number of samples, on all ranks, over the size of a batch, rounded up.
  [[nodiscard]] Index steps_per_epoch() const { return batcher_.steps_per_epoch(); }

  /// `options().interests` adjacent rows for each history, from its last `history_length` items.
  Matrix<T, B> interests(const Csr& histories) { return extractor_.infer(histories, table(), attention_); }

  /// The best k items for each query, an item's score being its best over the interests of the query's
  /// history.
  Rankings recommend(const Queries& queries, Index k) {
    detail::require_queries(queries, table_.rows());
    TopK<B, T> top(*backend_, {k, options_.scoring, options_.interests});
    Rankings lists =
        top.rank(interests(queries.histories), table_, queries.excluded, bias_, queries.only.get());
    return popularity_.complete(&lists, queries, k, queries.only.get());
  }

  /// What is served and saved: the items' vectors and the attention.
  Form freeze() {
    Form form = encoder_form<T>(*backend_, table(), options_.scoring, options_.interests);
    if (!item_weights_.empty()) form.tensors.add("item_weights", item_weights_);
    if (features_) features_->keep_in(form);
    detail::visit_attention<B>(
        detail::extractor_options(options_), attention_.data(),
        [&](const char* name, MatrixOn<T, B> part) { form.keep<T>(*backend_, name, part); });
    return form;
  }

  /// Takes the parameters from a form that has a row for each item. A form has no sample weights, so those
  /// stay.
  void start_from(const Form& form) requires std::same_as<T, float> {
    form.restore(*backend_, "item_vectors", table_);
    if (features_) features_->start_from(form);
    detail::visit_attention<B>(
        detail::extractor_options(options_), attention_.data(),
        [&](const char* name, MatrixOn<T, B> part) { form.restore(*backend_, name, part); });
  }

  /// Calls visit(name, matrix) for everything that is learned.
  template <std::invocable<const char*, MatrixOn<T, B>> Visitor>
  void visit_parameters(Visitor&& visit) {
    if (features_) {
      features_->visit_parameters(visit);
    } else {
      visit("table", table_.view());
    }
    visit("attention", MatrixOn<T, B>(attention_.data(), 1, static_cast<Index>(attention_.size())));
    visit("sample_weights", MatrixOn<T, B>(weights_.values().data(), 1, batcher_.samples()));
  }

  /// The parameters, the optimisers, the sample weights and the position.
  template <StateVisitor<B> Visitor>
  void visit_state(Visitor& visit) {
    recording_.forget();
    visit("steps", steps_);
    if (!features_) visit("table", table_.values());
    visit("attention", attention_.view());
    visit("sample_weights", weights_.values());
    if (features_) {
      features_->visit_state(visit);
    } else if (table_rms_prop_) {
      table_rms_prop_->visit_state(visit, "table_rms_prop");
    } else {
      table_adam_.visit_state(visit, "table_adam", table_.values().size());
    }
    attention_adam_.visit_state(visit, "attention_adam", attention_.size());
    if (groups_) groups_->visit_state(visit, "groups");
  }

  /// How many values at the start of an array of the state are this rank's alone. All ranks have the rest.
  [[nodiscard]] std::optional<Size> own_values(std::string_view name) const {
    return name == "sample_weights" ? std::optional<Size>(batcher_.samples()) : std::nullopt;
  }

  /// The parameters of the `InterestExtractor`.
  [[nodiscard]] SpanOn<const T, B> attention() const { return attention_; }

  /// The items' vectors. With features, each call makes them anew.
  [[nodiscard]] MatrixOn<const T, B> table() const {
    if (features_) features_->make(table_);
    return table_;
  }
  /// The learned weight of each training sample. With a `lambda` of 0, all stay 1.
  [[nodiscard]] const SampleWeights<B, T>& sample_weights() const { return weights_; }
  /// The options that it was made with.
  [[nodiscard]] const DesmilOptions& options() const { return options_; }
  /// The back end that it was made on.
  [[nodiscard]] B& backend() const { return *backend_; }
  /// The ranks that share the training. By default there is one.
  [[nodiscard]] const Ranks& ranks() const { return ranks_; }

  // The rest serves checkpoints and `freeze`, and is not public API.

  [[nodiscard]] Settings settings() const { return detail::settings_of(options_); }
  static Settings defaults() { return detail::settings_of(DesmilOptions{}); }
  [[nodiscard]] bool is_trained() const { return steps_ > 0 && !untrained_; }
  void set_untrained(bool untrained) { untrained_ = untrained; }
  [[nodiscard]] bool was_trained_on(const Csr& events) const { return events.cols() == table_.rows(); }

 private:
  [[nodiscard]] bool weighted() const { return options_.lambda > 0; }

  DRREC_COLD void learn_from(const ItemFeatures* features, Span<const Index> counts) {
    detail::require_between("features", options_.features, 0, 1e3);
    if (!detail::uses(features, options_.features)) return;
    table_rms_prop_.reset();
    features_.emplace(*backend_, *features, counts, table_,
                      detail::LearnedFeaturesOptions{options_.features,
                                                     0.03,
                                                     {.lr = options_.lr * options_.id_rate, .lazy = true},
                                                     {.lr = options_.lr, .lazy = true},
                                                     options_.seed});
  }

  DRREC_COLD void keep_event_weights(WeightedCsr sequences) {
    detail::require_size("Desmil: weights", sequences.weights, sequences.events.entries());
    detail::require_weights("Desmil: weights", sequences.weights, sequences.events.entries());
    std::vector<float> of_samples;
    for (const Index event : to_host(*backend_, batcher_.target_events()))
      of_samples.push_back(sequences.weights[event]);
    weights_.set_event_weights(of_samples);
  }

  template <std::invocable Compute>
  StepResult<B, T> first_half(const Compute& compute) {
    pending_ = false;
    recording_.forget();
    compute();
    pending_ = true;
    return {ranking_, penalty_};
  }

  void compute_next_gradient() {
    sampler_.shared(table_.rows(), steps_, negatives_);
    if (features_) features_->keep_to_sold(steps_, 0, negatives_);
    const HistoryBatch<B> batch = batcher_.padded_batch(steps_);
    compute_gradient(batch, negatives_, batcher_.places());
  }

  void compute_gradient(const HistoryBatch<B>& batch, SpanOn<const Index, B> negatives,
                        SpanOn<const Index, B> places = {}) {
    const Index size = batch.histories.size();
    detail::require_size("Desmil: samples", batch.samples, size);
    for (auto* m : {&interests_, &d_interests_}) m->resize(rows_of(size), options_.dim);
    for (auto* m : {&selected_, &d_selected_}) m->resize(size, options_.dim);
    samples_ = batch.samples;
    d_table_.clear();
    if (size > 0 || !ranks_.several()) compute_own_gradient(batch, negatives, places);
    if (ranks_.several()) add_up_gradients(size);
    if (features_) features_->backward(d_table_);
  }

  /// Each rank has the mean over its own part of the batch.
  void add_up_gradients(Index own_samples) {
    const MatrixOn<T, B> d_attention(d_attention_.data(), 1, static_cast<Index>(d_attention_.size()));
    share_ = 1.0 * own_samples / std::max(ranks_.sum(own_samples), 1);
    if (own_samples == 0) {
      detail::zero_rows(*backend_, d_attention);
      ranking_ = penalty_ = 0.0;
    }
    backend_->for_each_row(detail::Work<T>{1},
                           detail::ScaleRows<T>{d_attention, static_cast<T>(share_), d_attention});
    detail::all_reduce(*backend_, ranks_, d_attention_.view());
    exchange_.sum(ranks_, table_, static_cast<T>(share_), d_table_);
    detail::add_up(ranks_, share_, ranking_, penalty_);
  }

  void compute_own_gradient(const HistoryBatch<B>& batch, SpanOn<const Index, B> negatives,
                            SpanOn<const Index, B> places) {
    auto weights =
        weighted() || weights_.has_event_weights() ? weights_.gather(samples_) : SpanOn<const T, B>();
    if (groups_) weights = groups_->gather(samples_, weights);
    const SoftmaxTargets<B, T> items{batch.targets, negatives, weights};

    const std::array<SpanOn<const Index, B>, 3> lists{batch.histories.items, batch.targets, negatives};
    for (const SpanOn<const Index, B> listed : lists) {
      if (features_) features_->make(listed, table_, Size{batch.histories.size()} * options_.history_length);
    }
    extractor_.forward(extraction_, batch.histories, table_, attention_, interests_, steps_, places);
    if (options_.max_over_interests) {
      ranking_ = loss_.forward_backward(items, interests_, table_, d_interests_, d_table_);
    } else {
      selection_.forward(choice_, interests_, table_, batch.targets, selected_);
      ranking_ = loss_.forward_backward(items, selected_, table_, d_selected_, d_table_);
      selection_.backward(choice_, d_selected_, d_interests_);
    }
    extractor_.backward(extraction_, attention_, interests_, d_interests_, d_table_, d_attention_);
    penalty_ = extractor_.penalty(extraction_);
  }

  void apply_gradient() {
    if (features_) {
      features_->step(d_table_);
    } else if (table_rms_prop_) {
      table_rms_prop_->step(table_, d_table_);
    } else {
      table_adam_.step(table_, d_table_);
    }
    attention_adam_.step_flat(attention_, d_attention_);
  }

  template <std::invocable<Phase> Observer>
  StepResult<B, T> finish_step(Observer& finished) {
    StepResult<B, T> result{ranking_, penalty_};
    ++steps_;
    if (groups_) groups_->update(samples_, loss_.losses());
    finished(Phase::optimization);
    if (weighted()) {
      DeferredSum<B, T> hsic = weights_.update(samples_, interests_);
      detail::add_up(ranks_, share_, hsic);
      result.report("hsic", hsic);
      finished(Phase::weight_update);
    }
    return result;
  }

  void require_gradient() const {
    detail::require(pending_, "Desmil: there is no gradient; call gradient() first");
  }

  [[nodiscard]] Index rows_of(Index histories) const {
    return detail::to_index("histories x interests", Size{histories} * options_.interests);
  }

  B* backend_;
  DesmilOptions options_;
  Ranks ranks_;
  InterestExtractor<B, T> extractor_;
  InterestSelection<B, T> selection_;
  NegativeSampler<B> sampler_;
  SampledSoftmaxLoss<B, T> loss_;
  Adam<B, T> table_adam_, attention_adam_;
  std::optional<RmsProp<B, T>> table_rms_prop_;
  HistoryBatcher<B> batcher_;
  SampleWeights<B, T> weights_;
  std::optional<GroupWeights<B, T>> groups_;
  detail::PopularItems popularity_;
  std::vector<float> item_weights_;  ///< Each item's total event weight, if a registry has given any.
  std::vector<T> bias_;              ///< From the options `popularity_penalty` and `trend`, or empty.
  RowGradient<B, T> d_table_;
  detail::RowExchange<B, T> exchange_;
  typename InterestExtractor<B, T>::Context extraction_;
  typename InterestSelection<B, T>::Context choice_;
  std::optional<detail::LearnedFeatures<B, T>> features_;
  mutable Matrix<T, B> table_;  ///< With features, only the rows of the latest batch are up to date.
  Matrix<T, B> interests_, selected_, d_interests_, d_selected_;
  Buffer<T, B> attention_, d_attention_;
  Buffer<Index, B> negatives_;
  Size steps_ = 0;
  bool untrained_ = false;               ///< Set if `fit` has gone back to the initial parameters.
  SpanOn<const Index, B> samples_;       ///< Those of the latest batch.
  DeferredSum<B, T> ranking_, penalty_;  ///< Its loss.
  double share_ = 1;                     ///< This rank's share of it.
  bool pending_ = false;                 ///< Set while gradients wait for `update`.
  detail::Cached<typename B::Recording> recording_;
};

}  // namespace drrec
