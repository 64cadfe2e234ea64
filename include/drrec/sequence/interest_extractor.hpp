#pragma once

#include <algorithm>
#include <optional>

#include "drrec/backend/deferred_sum.hpp"
#include "drrec/optim/initialize.hpp"
#include "drrec/optim/row_gradient.hpp"
#include "drrec/sequence/interest_attention.hpp"

namespace drrec {

/// `InterestAttention` with what training needs: its start, a penalty and the backward pass.
template <Backend B, std::floating_point T = float>
class InterestExtractor : public InterestAttention<B, T> {
  using Base = InterestAttention<B, T>;
  using Base::backend_, Base::options_, Base::split, Base::fit, Base::most_tokens, Base::positions_in_values;

 public:
  /// What `backward` needs from `forward`. Reuse it, and a step allocates nothing.
  class Context : detail::AttentionContext<B, T> {
    friend InterestExtractor;
    std::optional<Histories<B>> histories_;
    InterestExtractorOptions options_;
    Buffer<T, B> squares_, variances_, penalties_;
  };

  /// Throws `OptionError` for an option that is out of range. The caller allocates the parameters.
  explicit InterestExtractor(B& backend, InterestExtractorOptions options = {}) : Base(backend, options) {}

  /// Overwrites `parameters` with Glorot-uniform values, from tables 1 to 3 of the seed.
  void initialize(SpanOn<T, B> parameters) const {
    const auto parts = split(parameters);
    fill_glorot(*backend_, parts.positions, {options_.seed, 1});
    fill_glorot(*backend_, parts.hidden, {options_.seed, 2});
    fill_glorot(*backend_, parts.heads, {options_.seed, 3});
  }

  /// Overwrites `interests`. Dropout is applied only if a `training_step` is given, and depends on it alone.
  /// The histories must stay as they are until the last use of `context`. `places` is not public API: for one
  /// rank's part of a batch, it has where each history starts in the whole, so that dropout is as on one
  /// rank.
  void forward(Context& context, Histories<B> histories, MatrixOn<const T, B> table,
               SpanOn<const T, B> parameters, MatrixOn<T, B> interests,
               std::optional<Size> training_step = std::nullopt, SpanOn<const Index, B> places = {}) {
    Context& c = context;
    this->attend(c, histories, table, parameters, interests, training_step, places);
    c.histories_ = histories;
    c.options_ = options_;
    const Index rows = interests.rows();
    if (options_.variance_penalty == 0) return;
    for (auto* array : {&c.squares_, &c.variances_, &c.penalties_}) array->resize(rows);
    backend_->for_each_row(
        detail::Work<T>{rows, options_.history_length},
        detail::AttentionVariance<T>{histories.offsets.data(), c.attention, c.squares_.data(),
                                     c.variances_.data(), c.penalties_.data()});
  }

  /// REMI's penalty (Xie et al., 2023), which keeps an interest from attending to one item alone. For a
  /// history of n items, it is `variance_penalty` times the sum over the interests of |A - 1/n|^4. This is
  /// its mean over the histories of `forward`, and `backward` includes its gradient.
  [[nodiscard]] DeferredSum<B, T> penalty(const Context& context) const {
    if (options_.variance_penalty == 0) return {};
    return {*backend_, context.penalties_, penalty_scale(context)};
  }

  /// Appends a row for each history item to `d_table`, and overwrites `d_parameters`. `interests` is what
  /// `forward` gave.
  void backward(const Context& context, SpanOn<const T, B> parameters, MatrixOn<const T, B> interests,
                MatrixOn<const T, B> d_interests, RowGradient<B, T>& d_table, SpanOn<T, B> d_parameters) {
    const Context& c = context;
    if (!c.histories_) detail::fail("InterestExtractor: call forward with this context first");
    detail::require(c.options_ == options_,
                    "InterestExtractor: this context is from an extractor with other options");
    const auto parts = split(parameters);
    const auto d_parts = split(d_parameters);
    const Index dim = options_.dim, tokens = c.placed.rows(), most = most_tokens(*c.histories_);
    const auto rows = static_cast<Index>(c.scales.size());
    detail::require_shape("InterestExtractor: interests", interests, rows, dim);
    detail::require_shape("InterestExtractor: d_interests", d_interests, rows, dim);
    detail::require_apart("InterestExtractor: d_parameters", d_parameters, parameters);
    fit(d_hidden_, tokens, options_.hidden, most);
    fit(d_placed_, tokens, dim, most);
    d_logits_.resize(options_.interests, most);
    const auto block = d_table.append(tokens, dim, most);

    detail::Rows<const T> pooled = interests, d_pooled = d_interests;
    if (options_.unit_length) {
      d_pooled_.resize(rows, dim);
      backend_->for_each_row(detail::Work<T>{rows, dim},
                             detail::PooledGradient<T>{interests, c.scales.data(), d_interests, d_pooled_});
      pooled = {};
      d_pooled = d_pooled_;
    }
    backend_->for_each_row(
        detail::Work<T>{tokens, 2 * Size{options_.hidden}},
        detail::HiddenGradient<T>{c.sample_of_token.data(),
                                  c.attention,
                                  positions_in_values() ? c.placed : c.values,
                                  pooled,
                                  d_pooled,
                                  c.hidden,
                                  parts.heads,
                                  {static_cast<T>(penalty_scale(c)), c.squares_.data(), c.variances_.data()},
                                  d_logits_,
                                  d_hidden_});
    using Gemm = detail::Gemm<T>;
    backend_->gemm(
        Gemm{.a = {d_logits_.data(), options_.interests, tokens, most}, .b = c.hidden, .c = d_parts.heads});
    backend_->gemm(Gemm{.a = d_hidden_, .b = c.placed, .c = d_parts.hidden, .transpose_a = true});
    backend_->gemm(Gemm{.a = d_hidden_, .b = parts.hidden, .c = d_placed_});
    backend_->for_each_row(
        detail::Work<T>{tokens, 2 * Size{dim}},
        detail::TokenGradient<T>{c.histories_->items.data(), c.sample_of_token.data(),
                                 c.place_of_token.data(), c.attention, d_pooled, c.masks,
                                 positions_in_values(), d_placed_, block.rows.data(), block.values});
    detail::zero_rows(*backend_, d_parts.positions);
    backend_->scatter_add(
        detail::ScatterAdd<T>{tokens, c.place_of_token.data(), nullptr, d_placed_.view(), d_parts.positions});
  }

 private:
  [[nodiscard]] double penalty_scale(const Context& context) const {
    return options_.variance_penalty / std::max(context.histories_ ? context.histories_->size() : 0, 1);
  }

  Matrix<T, B> d_pooled_, d_logits_, d_hidden_, d_placed_;
};

}  // namespace drrec
