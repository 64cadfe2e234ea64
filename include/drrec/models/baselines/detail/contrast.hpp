#pragma once

#include <vector>

#include "drrec/graph/edge_batch.hpp"
#include "drrec/loss/full_softmax.hpp"
#include "drrec/models/baselines/detail/backbone.hpp"

namespace drrec::baselines {

/// A model's `own` options, after those that `Contrast` reads.
inline std::vector<Option> contrast_options(double weight, double tau, const std::vector<Option>& own) {
  std::vector<Option> options{
      {.name = "contrast",
       .value = weight,
       .help = "The weight of the contrastive loss",
       .search = {0.001, 0.003, 0.01, 0.03, 0.1, 0.3}},
      {.name = "tau",
       .value = tau,
       .help = "The temperature of the loss",
       .range = Range::positive(),
       .search = {0.1, 0.15, 0.2, 0.3, 0.5, 1}},
      batch_option(2048),
      {.name = "rivals",
       .value = "batch",
       .help = "Whether a node is contrasted with those of its mini-batch, or with all",
       .choices = {"batch", "all"}}};
  options.insert(options.end(), own.begin(), own.end());
  return options;
}

/// InfoNCE between two views of the nodes: a node's first view should pick its own second view from among
/// those of the other nodes, which are the mini-batch's or all, by the option `rivals`. The loss is the mean
/// over a mini-batch's distinct users, plus the mean over its distinct items.
template <Backend B, std::floating_point T>
class Contrast {
  using In = MatrixOn<const T, B>;
  using Out = MatrixOn<T, B>;

 public:
  Contrast(B& backend, const Csr& events, const Settings& settings, Scoring scoring = Scoring::cosine)
      : backend_(backend),
        users_(events.rows()),
        weight_(settings["contrast"].as<double>()),
        against_all_(settings["rivals"] == "all"),
        batcher_(backend, events, {settings["batch"].as<Index>(), settings["seed"].as<std::uint64_t>()}),
        loss_(backend, {scoring, settings["tau"].as<double>()}) {}

  /// Returns the loss times its weight, and adds the gradients of that to `d_first` and `d_second`.
  double forward_backward(Size step, In first, In second, Out d_first, Out d_second) {
    const EdgeBatch<B> batch = batcher_.batch(step);
    const auto side = [&](SpanOn<const Index, B> ids, Index from, Index count) {
      return of_one_side(ids, first.middle_rows(from, count), second.middle_rows(from, count),
                         d_first.middle_rows(from, count), d_second.middle_rows(from, count));
    };
    const double of_users = side(batch.distinct_users, 0, users_);
    return weight_ * (of_users + side(batch.distinct_positives, users_, first.rows() - users_));
  }

 private:
  double of_one_side(SpanOn<const Index, B> ids, In first, In second, Out d_first, Out d_second) {
    for (auto* matrix : {&queries_, &d_queries_, &rivals_})
      matrix->resize(static_cast<Index>(ids.size()), first.cols());
    ops::gather_rows(backend_, first, ids, queries_);
    if (!against_all_) ops::gather_rows(backend_, second, ids, rivals_);
    const In rivals = against_all_ ? second : In(rivals_);
    d_rivals_.resize(rivals.rows(), rivals.cols());
    const double loss = loss_
                            .forward_backward({against_all_ ? ids : SpanOn<const Index, B>()}, queries_,
                                              rivals, d_queries_, d_rivals_)
                            .value();
    for (auto* gradient : {&d_queries_, &d_rivals_}) ops::scale(backend_, weight_, *gradient, *gradient);
    ops::scatter_add_rows(backend_, d_queries_, ids, d_first);
    if (against_all_) {
      ops::add_scaled(backend_, 1, d_rivals_, d_second);
    } else {
      ops::scatter_add_rows(backend_, d_rivals_, ids, d_second);
    }
    return loss;
  }

  B& backend_;
  Index users_;
  double weight_;
  bool against_all_;
  EdgeBatcher<B> batcher_;
  FullSoftmaxLoss<B, T> loss_;
  Matrix<T, B> queries_, d_queries_, rivals_, d_rivals_;
};

}  // namespace drrec::baselines
