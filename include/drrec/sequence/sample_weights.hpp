#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "drrec/backend/buffer.hpp"
#include "drrec/backend/deferred_sum.hpp"
#include "drrec/backend/detail/reduction.hpp"
#include "drrec/core/weighted_csr.hpp"
#include "drrec/sequence/interest_hsic.hpp"

namespace drrec {

/// How `SampleWeights::update` moves the weights.
struct SampleWeightsOptions {
  double lambda = 1;      ///< The step size. With 0 the weights stay 1.
  double sigma = 1;       ///< The kernel's bandwidth in `InterestHsic`.
  bool mean_one = false;  ///< In place of the limit of 1, a step keeps the mean of its batch's weights.
};

namespace detail {

template <std::floating_point T>
struct StepWeights {
  const Index* samples;
  const T* d_weights;
  T lambda;
  T* all;

  DRREC_HOST_DEVICE void operator()(Size s) const {
    const T moved = all[samples[s]] - lambda * d_weights[s];
    all[samples[s]] = moved > 0 ? min(moved, T(1)) : T(0);  // A NaN becomes 0.
  }
};

/// One row does the whole batch. It overwrites `d_weights` with the moved weights, and stores the sum of the
/// weights before and after the move.
template <std::floating_point T>
struct MoveWeights {
  Index count;
  const T* before;
  T* d_weights;
  T lambda;
  T* totals;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index /*row*/) const {
    lanes.set(totals, lanes.sum(count, [&](auto at) { return at(before); }));
    lanes.set(totals + 1, lanes.sum(count, [&](auto at) {
      const auto moved = at(before) - lambda * at(d_weights), kept = if_positive(moved, moved, at.zero());
      at.store(d_weights, kept);
      return kept;
    }));
  }
};

/// If the move would leave no weight above 0, they all stay as they are.
template <std::floating_point T>
struct KeepMean {
  const Index* samples;
  const T* moved;
  const T* totals;
  T* all;

  DRREC_HOST_DEVICE void operator()(Size s) const {
    if (totals[1] > 0) all[samples[s]] = moved[s] / totals[1] * totals[0];
  }
};

template <std::floating_point T>
struct GatherProducts {
  const T* first;
  const T* second;
  const Index* picks;
  T* products;
  DRREC_HOST_DEVICE void operator()(Size s) const { products[s] = first[picks[s]] * second[picks[s]]; }
};

}  // namespace detail

/// DESMIL's weight for each training sample. It starts at 1, persists throughout training, and is updated to
/// reduce the dependence between the sample's interests:  w <- clamp(w - lambda dC/dw, 0, 1),  with C from
/// `InterestHsic`. The interests may come from any extractor.
template <Backend B, std::floating_point T = float>
class SampleWeights {
 public:
  /// If `ranks` divide the samples and each batch, the means are over all of them.
  SampleWeights(B& backend, Index samples, SampleWeightsOptions options = {}, Ranks ranks = {})
      : backend_(&backend),
        lambda_(options.lambda),
        mean_one_(options.mean_one),
        ranks_(std::move(ranks)),
        hsic_(backend, {.sigma = options.sigma}),
        all_(backend, samples, T(1)) {
    detail::require_between("lambda", lambda_, 0, detail::largest_option);
  }

  /// Gives each sample a fixed event weight, from the host. They are scaled to a mean of 1.
  DRREC_COLD void set_event_weights(Span<const float> weights) {
    detail::require_weights("SampleWeights: event weights", weights, static_cast<Index>(all_.size()));
    const std::vector<float> scaled = detail::with_mean_one({weights.begin(), weights.end()}, ranks_);
    fixed_ = {*backend_, std::vector<T>(scaled.begin(), scaled.end())};
  }

  /// Whether `set_event_weights` has been given any, so that `gather` multiplies by them.
  [[nodiscard]] bool has_event_weights() const { return fixed_.size() > 0; }

  /// The weights of a batch in the loss: the learned ones, times any event weights. They are valid until the
  /// next `gather` or `update`.
  SpanOn<const T, B> gather(SpanOn<const Index, B> samples) {
    if (!has_event_weights()) return learned(samples);
    prepare(samples);
    backend_->for_each(samples.size(),
                       detail::GatherProducts<T>{all_.data(), fixed_.data(), samples.data(), batch_.data()});
    return batch_;
  }

  /// One step for distinct samples, whose interests are held fixed. Returns their mean C before the step.
  DeferredSum<B, T> update(SpanOn<const Index, B> samples, MatrixOn<const T, B> interests) {
    dependence_.resize(samples.size());
    d_weights_.resize(samples.size());
    if (!samples.empty()) hsic_.forward_backward(interests, learned(samples), dependence_, d_weights_);
    const auto lambda = static_cast<T>(lambda_);
    if (mean_one_) {
      totals_.resize(2);
      backend_->for_each_row(detail::Work<T>{1},
                             detail::MoveWeights<T>{static_cast<Index>(samples.size()), batch_.data(),
                                                    d_weights_.data(), lambda, totals_.data()});
      detail::all_reduce(*backend_, ranks_, totals_.view());
      backend_->for_each(samples.size(),
                         detail::KeepMean<T>{samples.data(), d_weights_.data(), totals_.data(), all_.data()});
    } else {
      backend_->for_each(samples.size(),
                         detail::StepWeights<T>{samples.data(), d_weights_.data(), lambda, all_.data()});
    }
    return {*backend_, dependence_, 1 / static_cast<double>(std::max<Size>(samples.size(), 1))};
  }

  /// The learned weight of each sample, without the event weights. Write to them to restore a saved state.
  [[nodiscard]] SpanOn<T, B> values() { return all_; }

  /// The same, read-only.
  [[nodiscard]] SpanOn<const T, B> values() const { return all_; }

  /// How many weights lie in each of `bins` equal bins over [0, 1]. The last bin includes 1 and above.
  [[nodiscard]] std::vector<Index> histogram(Index bins = 10) const {
    detail::require_count("bins", bins, 1, 1 << 20);
    std::vector<Index> counts(bins);
    for (const T weight : to_host(*backend_, values())) {
      ++counts[weight > 0 ? static_cast<Index>(std::min<double>(double{weight} * bins, bins - 1)) : 0];
    }
    return ranks_.sums(std::move(counts));
  }

 private:
  void prepare(SpanOn<const Index, B> samples) {
    detail::require_indices("SampleWeights: samples", samples, 0, static_cast<Index>(all_.size()));
    batch_.resize(samples.size());
  }

  SpanOn<const T, B> learned(SpanOn<const Index, B> samples) {
    prepare(samples);
    backend_->for_each(samples.size(), detail::GatherValues<T>{all_.data(), samples.data(), batch_.data()});
    return batch_;
  }

  B* backend_;
  double lambda_;
  bool mean_one_;
  Ranks ranks_;
  InterestHsic<B, T> hsic_;
  Buffer<T, B> all_, fixed_, batch_, dependence_, d_weights_, totals_;
};

}  // namespace drrec
