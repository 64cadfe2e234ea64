#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "drrec/loss/full_softmax.hpp"
#include "drrec/loss/negatives.hpp"
#include "drrec/loss/sampled_softmax.hpp"
#include "drrec/models/baselines/detail/network.hpp"
#include "drrec/models/baselines/detail/sequence_options.hpp"
#include "drrec/nn/dropout.hpp"
#include "drrec/sequence/interest_selection.hpp"
#include "drrec/sequence/sample_weights.hpp"
#include "drrec/sequence/window_batch.hpp"

namespace drrec::baselines {

template <std::copyable V>
struct RepeatEach {
  const V* values;
  Index times;
  V* repeated;
  DRREC_HOST_DEVICE void operator()(Size k) const { repeated[k] = values[k / times]; }
};

/// Trains a network on the items' vectors, with DESMIL's tuned recipe: dropout on those vectors, the interest
/// that is nearest to the target, and a softmax loss. With a `lambda`, it has DESMIL's sample weights too.
template <Backend B, std::floating_point T, Network<B, T> Net>
class SequenceModel {
 public:
  using Encoder = NetworkEncoder<B, T, Net>;

  static Description describe() { return Net::describe(); }

  SequenceModel(B& backend, const TrainingData& data, const Settings& settings)
      : backend_(backend),
        seed_(settings["seed"].as<std::uint64_t>()),
        parameters_(backend, {{.lr = settings["lr"].as<double>()}, seed_}),
        table_(parameters_.get("item_vectors", data.events.cols(), settings["dim"].as<Index>())),
        network_(backend, parameters_, settings),
        batcher_(backend, data.events,
                 {.batch = settings["batch"].as<Index>(),
                  .history_length = settings["history_length"].as<Index>(),
                  .seed = seed_}),
        histories_(backend),
        scoring_(settings["scoring"] == "dot" ? Scoring::dot : Scoring::cosine),
        lambda_(network_.outputs().vectors() > 1 ? settings.number_or("lambda", 0) : 0),
        dropout_(backend, {settings["dropout"].as<double>(), seed_}),
        weights_(backend, batcher_.samples(), {.lambda = lambda_}),
        sampled_(backend, {scoring_, settings["tau"].as<double>()}),
        full_(backend, {scoring_, settings["tau"].as<double>()}),
        d_rows_(backend),
        negatives_(backend, settings["negatives"].as<Index>()) {
    if (!data.weights(settings).empty())
      weigh_samples(data, settings, std::vector<float>(batcher_.samples(), 1));
  }

  SequenceModel(const SequenceModel&) = delete;
  SequenceModel& operator=(const SequenceModel&) = delete;
  virtual ~SequenceModel() = default;

  /// Computes the loss of the current step, and overwrites the parameters' gradients.
  virtual StepResult<B, T> gradient() {
    take_batch();
    forward(histories_, batch_.histories.items);
    const DeferredSum<B, T> ranking = ranking_loss(out_, d_out_);
    backward(histories_, batch_.histories.items);
    return {ranking};
  }

  virtual StepResult<B, T> step() {
    StepResult<B, T> result = gradient();
    parameters_.update();
    if (lambda_ > 0) result.report("hsic", weights_.update(batch_.samples, interests_));
    ++steps_;
    return result;
  }

  [[nodiscard]] Index steps_per_epoch() const { return batcher_.steps_per_epoch(); }

  /// Each sample's loss in the softmax over all items, with no dropout. The network must be causal.
  std::vector<T> sample_losses() requires(Net::causal) {
    std::vector<T> all(batcher_.samples());
    for (Index step = 0; step < steps_per_epoch(); ++step) {
      const HistoryBatch<B> batch = batcher_.batch(step);
      histories_.assign(batch.histories);
      ops::gather_rows(backend_, table_.values, batch.histories.items, sized(x_, histories_.tokens(), dim()));
      network_.forward({histories_, x_, std::nullopt}, sized_like(out_, x_));
      const std::vector<T> losses = to_host(backend_, full_.forward({batch.targets}, out_, table_.values));
      const std::vector<Index> samples = to_host(backend_, batch.samples);
      for (std::size_t k = 0; k < samples.size(); ++k) all[samples[k]] = losses[k];
    }
    return all;
  }

  /// For the result of training. The histogram is empty unless the weights are learned.
  struct LearnedWeights {
    const SampleWeights<B, T>* weights;
    [[nodiscard]] std::vector<Index> histogram() const {
      return weights != nullptr ? weights->histogram() : std::vector<Index>();
    }
  };

  [[nodiscard]] LearnedWeights sample_weights() const { return {lambda_ > 0 ? &weights_ : nullptr}; }

  Parameters<B, T>& parameters() { return parameters_; }

  void visit_parameters(const auto& visit) {
    parameters_.visit([&](Parameter<B, T>& one) { visit(one.name.c_str(), one.values.view()); });
  }

  void visit_state(StateVisitor<B> auto& visit) {
    visit("steps", steps_);
    parameters_.visit_state(visit);
    if (lambda_ > 0) visit("sample_weights", weights_.values());
  }

  Form freeze() {
    Form form{FormKind::encoder, scoring_, network_.outputs().vectors()};
    parameters_.visit([&](Parameter<B, T>& one) { form.keep(backend_, one.name, one.values); });
    return form;
  }

 protected:
  [[nodiscard]] Index dim() const { return table_.values.cols(); }

  /// Gives each sample a fixed weight, times that of its target in the log.
  void weigh_samples(const TrainingData& data, const Settings& settings, std::vector<float> weights) {
    if (const std::vector<float> of_events = data.weights(settings); !of_events.empty()) {
      const std::vector<Index> events = to_host(backend_, batcher_.target_events());
      for (std::size_t k = 0; k < events.size(); ++k) weights[k] *= of_events[events[k]];
    }
    // A weight must be positive. A NaN, which a teacher that diverged gives, also becomes the smallest
    // weight.
    for (float& weight : weights) weight = std::fmax(weight, 1e-30F);
    weights_.set_event_weights(weights);
  }

  /// The batch's weights in the loss. `interests` has the network's rows for the batch.
  virtual SpanOn<const T, B> batch_weights(MatrixOn<const T, B> /*interests*/) {
    return weights_.gather(batch_.samples);
  }

  void take_batch() {
    batch_ = batcher_.batch(steps_);
    histories_.assign(batch_.histories);
    parameters_.clear_gradients();
  }

  /// Runs the network into `out_`, and gives `d_out_` its shape.
  void forward(const Segments<B, T>& histories, SpanOn<const Index, B> items) {
    ops::gather_rows(backend_, table_.values, items, sized(x_, histories.tokens(), dim()));
    dropout_.apply(steps_, x_, x_);
    d_out_.resize(Net::causal ? histories.tokens() : histories.size() * network_.outputs().vectors(), dim());
    network_.forward({histories, x_, steps_}, sized_like(out_, d_out_));
  }

  /// From `d_out_`, adds to all gradients.
  void backward(const Segments<B, T>& histories, SpanOn<const Index, B> items) {
    ops::fill(backend_, 0, sized_like(d_x_, x_));
    network_.backward({histories, x_, steps_}, out_, d_out_, d_x_);
    dropout_.apply(steps_, d_x_, d_x_);
    ops::scatter_add_rows(backend_, d_x_, items, table_.gradient);
  }

  /// Overwrites `d_out`. It must be the first to write the table's gradient.
  DeferredSum<B, T> ranking_loss(MatrixOn<const T, B> out, MatrixOn<T, B> d_out) {
    if (network_.outputs().vectors() == 1)
      return softmax_loss(batch_.targets, batch_weights(out), out, d_out);
    const bool unit = scoring_ == Scoring::cosine;
    scales_.resize(out.rows());
    if (unit) ops::unit_rows(backend_, out, sized_like(unit_, out), scales_);
    interests_ = unit ? unit_ : out;
    const SpanOn<const Index, B> targets = for_each_group(batch_.targets, group_targets_);
    const SpanOn<const T, B> weights = for_each_group(batch_weights(interests_), group_weights_);

    const InterestSelection<B, T> selection(backend_);
    selection.forward(choice_, interests_, table_.values, targets,
                      sized(selected_, static_cast<Index>(targets.size()), dim()));
    const DeferredSum<B, T> loss =
        softmax_loss(targets, weights, selected_, sized_like(d_selected_, selected_));
    selection.backward(choice_, d_selected_, d_out);
    if (unit) ops::unit_rows_backward(backend_, unit_, scales_, d_out);
    return loss;
  }

  B& backend_;
  std::uint64_t seed_;
  Size steps_ = 0;
  Parameters<B, T> parameters_;
  Parameter<B, T>& table_;
  Net network_;
  std::conditional_t<Net::causal, WindowBatcher<B>, HistoryBatcher<B>> batcher_;
  HistoryBatch<B> batch_;
  Segments<B, T> histories_;
  Matrix<T, B> out_, d_out_;

 private:
  DeferredSum<B, T> softmax_loss(SpanOn<const Index, B> targets, SpanOn<const T, B> weights,
                                 MatrixOn<const T, B> queries, MatrixOn<T, B> d_queries) {
    if (negatives_.size() == 0)
      return full_.forward_backward({targets, weights}, queries, table_.values, d_queries, table_.gradient);
    NegativeSampler<B>(backend_, {seed_}).shared(table_.values.rows(), steps_, negatives_);
    d_rows_.clear();
    const DeferredSum<B, T> loss =
        sampled_.forward_backward({targets, negatives_, weights}, queries, table_.values, d_queries, d_rows_);
    ops::scatter_add_rows(backend_, d_rows_.values(), d_rows_.rows(), table_.gradient);
    return loss;
  }

  template <std::copyable V>
  SpanOn<const V, B> for_each_group(SpanOn<const V, B> values, Buffer<V, B>& repeated) {
    const Index groups = network_.outputs().groups;
    repeated.resize(values.size() * groups);
    ops::for_each(backend_, repeated.size(), RepeatEach<V>{values.data(), groups, repeated.data()});
    return repeated;
  }

  Scoring scoring_;
  double lambda_;
  Dropout<B, T> dropout_;
  SampleWeights<B, T> weights_;
  SampledSoftmaxLoss<B, T> sampled_;
  FullSoftmaxLoss<B, T> full_;
  RowGradient<B, T> d_rows_;
  typename InterestSelection<B, T>::Context choice_;
  Buffer<Index, B> negatives_, group_targets_;
  Buffer<T, B> scales_, group_weights_;
  Matrix<T, B> x_, d_x_, unit_, selected_, d_selected_;
  MatrixOn<const T, B> interests_;
};

}  // namespace drrec::baselines
