#pragma once

#include "drrec/backend/buffer.hpp"

namespace drrec {
namespace detail {

template <std::floating_point T>
struct SelectInterest {
  Index per_sample;
  Rows<const T> interests;
  Rows<const T> table;
  const Index* targets;
  Index* choices;
  Rows<T> selected;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index s) const {
    lanes.prefetch(table.row(targets[s + min(selected.rows() - 1 - s, 8)]), table.cols());
    Index best = 0;
    T best_score = -infinity<T>;
    for (Index j = 0; j < per_sample; ++j) {
      const T score = lanes.dot(table.cols(), interests.row(s * per_sample + j), table.row(targets[s]));
      best = score > best_score ? j : best;
      best_score = max(best_score, score);
    }
    lanes.set(choices + s, best);
    lanes.each(table.cols(),
               [&](auto at) { at.store(selected.row(s), at(interests.row(s * per_sample + best))); });
  }
};

template <std::floating_point T>
struct RouteGradient {
  Index per_sample;
  const Index* choices;
  Rows<const T> d_selected;
  Rows<T> d_interests;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index row) const {
    const Index s = row / per_sample;
    const bool chosen = choices[s] == row % per_sample;
    lanes.each(d_selected.cols(),
               [&](auto at) { at.store(d_interests.row(row), chosen ? at(d_selected.row(s)) : at.zero()); });
  }
};

}  // namespace detail

/// Picks each sample's interest with the largest dot product with its target's vector. A tie goes to the
/// first.
template <Backend B, std::floating_point T = float>
class InterestSelection {
 public:
  /// What `backward` needs from `forward`.
  class Context {
   public:
    /// The interest that each sample picked.
    [[nodiscard]] SpanOn<const Index, B> choices() const { return choices_; }

   private:
    friend InterestSelection;
    Index per_sample_ = 0;
    Buffer<Index, B> choices_;
  };

  /// It has no options and no parameters. `backend` must outlive it.
  explicit InterestSelection(B& backend) : backend_(&backend) {}

  /// `interests` has the same number of adjacent rows for each target. Overwrites `selected`, which has one
  /// row per target.
  void forward(Context& context, MatrixOn<const T, B> interests, MatrixOn<const T, B> table,
               SpanOn<const Index, B> targets, MatrixOn<T, B> selected) const {
    const Index count = detail::to_index("InterestSelection: targets", targets.size());
    const Index per_sample = detail::max(interests.rows() / detail::max(count, 1), 1);
    detail::require_shape("InterestSelection: interests", interests, Size{count} * per_sample, table.cols());
    detail::require_shape("InterestSelection: selected", selected, count, table.cols());
    detail::require_shape("InterestSelection: table", table, table.rows(), table.cols());
    detail::require_apart("InterestSelection: selected", selected, interests, table);
    detail::require_indices("InterestSelection: targets", targets, 0, table.rows());
    context.per_sample_ = per_sample;
    context.choices_.resize(count);
    backend_->for_each_row(detail::Work<T>{count, Size{per_sample} * table.cols()},
                           detail::SelectInterest<T>{per_sample, interests, table, targets.data(),
                                                     context.choices_.data(), selected});
  }

  /// Overwrites `d_interests`: the picked rows get `d_selected`, and the others 0.
  void backward(const Context& context, MatrixOn<const T, B> d_selected, MatrixOn<T, B> d_interests) const {
    detail::require(context.per_sample_ > 0, "InterestSelection: call forward with this context first");
    const Size count = context.choices_.size();
    detail::require_shape("InterestSelection: d_selected", d_selected, count, d_selected.cols());
    detail::require_shape("InterestSelection: d_interests", d_interests, count * context.per_sample_,
                          d_selected.cols());
    detail::require_apart("InterestSelection: d_interests", d_interests, d_selected);
    backend_->for_each_row(
        detail::Work<T>{d_interests.rows(), d_interests.cols()},
        detail::RouteGradient<T>{context.per_sample_, context.choices_.data(), d_selected, d_interests});
  }

 private:
  B* backend_;
};

}  // namespace drrec
