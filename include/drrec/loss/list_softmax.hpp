#pragma once

#include <algorithm>
#include <concepts>

#include "drrec/backend/buffer.hpp"
#include "drrec/backend/deferred_sum.hpp"
#include "drrec/backend/detail/softmax.hpp"
#include "drrec/ops/detail/checks.hpp"

namespace drrec {

/// Lists of candidates that lie end to end, and what should come first in each.
template <Backend B, std::floating_point T = float>
struct ScoredLists {
  /// List l has the candidates from `offsets[l]` up to `offsets[l + 1]`, and may be empty. The offsets rise
  /// from 0 to the number of candidates.
  SpanOn<const Index, B> offsets;
  SpanOn<const T, B> labels;        ///< For each candidate: 0 for a miss, and its weight for a hit.
  SpanOn<const T, B> weights = {};  ///< One for each list. Empty: all ones.
};

namespace detail {

template <std::floating_point T>
struct SoftmaxOfList {
  const Index* offsets;
  const T *labels, *weights, *scores;
  T inverse_count;
  T *d_scores, *losses, *terms;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index list) const {
    const Index count = offsets[list + 1] - offsets[list];
    const T *y = labels + offsets[list], *s = scores + offsets[list];
    const T weight = weights != nullptr ? weights[list] : T(1);
    T loss = 0;
    if (count > 0) {
      T* d = d_scores + offsets[list];
      const T peak = peak_of<T>(lanes, count, s), hits = lanes.sum(count, [&](auto at) { return at(y); });
      const T total = lanes.sum(count, [&](auto at) { return exp(at(s) - peak); });
      loss = hits * log(total) - lanes.sum(count, [&](auto at) { return at(y) * (at(s) - peak); });
      const T slope = weight * inverse_count, share = hits / total;
      lanes.each(count, [&](auto at) { at.store(d, slope * (share * exp(at(s) - peak) - at(y))); });
    }
    lanes.set(losses + list, loss);
    lanes.set(terms + list, weight * loss);
  }
};

}  // namespace detail

/// The softmax cross-entropy over each list's own candidates, for learning to order them. With the scores s,
/// the labels y and p = softmax(s) within a list, it is the mean over the lists of
///
///   loss = -w sum of y log p,    d_s = w (p sum of y - y)
template <Backend B, std::floating_point T = float>
class ListSoftmaxLoss {
 public:
  /// It has no options.
  explicit ListSoftmaxLoss(B& backend) : backend_(&backend) {}

  /// `scores` has a finite value for each candidate. Overwrites `d_scores`, which must not overlap it.
  DeferredSum<B, T> forward_backward(ScoredLists<B, T> lists, SpanOn<const T, B> scores,
                                     SpanOn<T, B> d_scores) {
    const Index candidates = detail::to_index("ListSoftmaxLoss: scores", scores.size());
    const Index count = detail::to_index("ListSoftmaxLoss: offsets", lists.offsets.size()) - 1;
    detail::require(count >= 0, "ListSoftmaxLoss: the offsets must start with 0, even with no list");
    if constexpr (std::same_as<typename B::Space, Host>) {
      detail::require(lists.offsets[0] == 0 && lists.offsets[count] == candidates &&
                          std::is_sorted(lists.offsets.begin(), lists.offsets.end()),
                      "ListSoftmaxLoss: the offsets must rise from 0 to the number of scores, ", candidates);
    }
    detail::require_size("ListSoftmaxLoss: labels", lists.labels, candidates);
    detail::require_size("ListSoftmaxLoss: d_scores", d_scores, candidates);
    if (!lists.weights.empty()) detail::require_size("ListSoftmaxLoss: weights", lists.weights, count);
    detail::require_apart("ListSoftmaxLoss: d_scores", d_scores, scores, lists.labels);
    losses_.resize(count);
    terms_.resize(count);
    const Index divisor = std::max(count, 1);
    backend_->for_each_row(detail::Work<T>{count, 16 * (Size{candidates} / divisor + 1)},
                           detail::SoftmaxOfList<T>{lists.offsets.data(), lists.labels.data(),
                                                    lists.weights.empty() ? nullptr : lists.weights.data(),
                                                    scores.data(), 1 / static_cast<T>(divisor),
                                                    d_scores.data(), losses_.data(), terms_.data()});
    return {*backend_, terms_, 1.0 / divisor};
  }

  /// Each list's own loss in the latest call, without its weight. Group DRO needs these.
  [[nodiscard]] SpanOn<const T, B> losses() const { return losses_; }

 private:
  B* backend_;
  Buffer<T, B> losses_, terms_;
};

}  // namespace drrec
