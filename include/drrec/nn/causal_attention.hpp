#pragma once

#include <array>
#include <cmath>
#include <optional>

#include "drrec/backend/detail/softmax.hpp"
#include "drrec/nn/dropout.hpp"
#include "drrec/nn/segments.hpp"

namespace drrec {

/// The heads and the dropout of a `CausalAttention`.
struct CausalAttentionOptions {
  Index heads = 1;                       ///< Each takes an equal share of the columns.
  DropoutOptions dropout = {.rate = 0};  ///< On the attention.
};

/// Matrices with a row for each token, all of one width. They may be columns of a single one.
template <Backend B, detail::Element T>
struct AttentionInputs {
  MatrixOn<T, B> queries;  ///< Each head reads its own block of adjacent columns, here and below.
  MatrixOn<T, B> keys;     ///< A query's dot products with these are its attention logits.
  MatrixOn<T, B> values;   ///< What the attention averages.
};

namespace detail {

/// A row of the functors below is one head of one token. A matrix of shares has such a row, with a column for
/// each token that it attends to.
template <std::floating_point T>
struct AttentionLayout {
  Index heads, width;  ///< The width is that of one head.
  const Index* from_oldest;
  const Index* from_newest;
  T scale;
  DropoutMask<T> mask;

  /// One head's columns, from a token on.
  template <Element U>
  [[nodiscard]] DRREC_HOST_DEVICE Rows<U> of(Rows<U> matrix, Index token, Index row) const {
    return matrix.middle_rows(token, matrix.rows() - token).middle_cols(row % heads * width, width);
  }

  /// The numbers from 0 to `count` - 1, which a token's own history has as its positions.
  [[nodiscard]] DRREC_HOST_DEVICE Picks first(Index count, Index token) const {
    return {from_oldest + token - from_oldest[token], count, count};
  }
};

template <std::floating_point T>
struct AttendToEarlier {
  AttentionLayout<T> layout;
  Rows<const T> queries, keys, values;
  Rows<T> shares, kept, out;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index row) const {
    const Index token = row / layout.heads, count = layout.from_oldest[token] + 1, start = token + 1 - count;
    const Picks earlier = layout.first(count, token);
    lanes.dots(layout.of(queries, token, row).data(), layout.of(keys, start, row), earlier, shares.row(row));
    rescale(lanes, count, shares.row(row), layout.scale);
    softmax(lanes, count, shares.row(row));
    layout.mask.apply(lanes, row, shares.cols(), count, shares.row(row), kept.row(row));
    lanes.combine(kept.row(row), layout.of(values, start, row), earlier, layout.of(out, token, row).data(),
                  Write::overwrite);
  }
};

/// Also copies the kept shares and the scores' gradients to the rows of the tokens that were attended to, so
/// that the next functor needs no atomic sums.
template <std::floating_point T>
struct QueryGradient {
  AttentionLayout<T> layout;
  Rows<const T> keys, values, shares, kept, d_out;
  Rows<T> d_scores, kept_by_key, d_scores_by_key, d_queries;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index row) const {
    const Index token = row / layout.heads, count = layout.from_oldest[token] + 1, start = token + 1 - count;
    const Picks earlier = layout.first(count, token);
    T* d = d_scores.row(row);
    lanes.dots(layout.of(d_out, token, row).data(), layout.of(values, start, row), earlier, d);
    layout.mask.apply(lanes, row, shares.cols(), count, d, d);
    softmax_gradient(lanes, count, shares.row(row), d);
    rescale(lanes, count, d, layout.scale);
    lanes.combine(d, layout.of(keys, start, row), earlier, layout.of(d_queries, token, row).data(),
                  Write::overwrite);
    lanes.each_index(count, [&](Index k) {
      const Index back = count - 1 - k;
      kept_by_key.row(row - back * layout.heads)[back] = kept.row(row)[k];
      d_scores_by_key.row(row - back * layout.heads)[back] = d[k];
    });
  }
};

template <std::floating_point T>
struct KeyAndValueGradient {
  AttentionLayout<T> layout;
  Rows<const T> queries, d_out, kept_by_key, d_scores_by_key;
  Rows<T> d_keys, d_values;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index row) const {
    const Index token = row / layout.heads;
    const Picks later = layout.first(layout.from_newest[token] + 1, token);
    lanes.combine(d_scores_by_key.row(row), layout.of(queries, token, row), later,
                  layout.of(d_keys, token, row).data(), Write::overwrite);
    lanes.combine(kept_by_key.row(row), layout.of(d_out, token, row), later,
                  layout.of(d_values, token, row).data(), Write::overwrite);
  }
};

}  // namespace detail

/// Scaled dot-product attention (Vaswani et al., 2017) in which a token sees itself and the earlier tokens of
/// its history. For each head:
///
///   out = dropout(softmax(queries keys' / sqrt(the head's width))) values
///
/// It has no parameters: make its inputs with `Linear`. Its memory grows with tokens x the longest history.
template <Backend B, std::floating_point T = float>
class CausalAttention {
  using Inputs = AttentionInputs<B, const T>;

 public:
  /// What `backward` needs from `forward`.
  class Context {
    friend CausalAttention;
    const Segments<B, T>* histories_ = nullptr;
    std::optional<Size> step_;
    Matrix<T, B> shares_, kept_;
  };

  /// Throws `OptionError` unless `heads` is at least 1 and the dropout rate is in [0, 1).
  explicit CausalAttention(B& backend, CausalAttentionOptions options = {})
      : backend_(&backend), options_(options) {
    detail::require_count("heads", options.heads, 1);
    detail::require_fraction("dropout", options.dropout.rate);
  }

  /// Overwrites `out`. Dropout is applied only if a `training_step` is given. `histories` must stay as it is
  /// until the last use of `context`.
  void forward(Context& context, const Segments<B, T>& histories, Inputs in, MatrixOn<T, B> out,
               std::optional<Size> training_step = std::nullopt) const {
    check("CausalAttention: out", histories, in, out);
    context.histories_ = &histories;
    context.step_ = training_step;
    for (auto* matrix : {&context.shares_, &context.kept_})
      matrix->resize(rows(histories), histories.longest());
    backend_->for_each_row(work(context, out),
                           detail::AttendToEarlier<T>{layout(context, out), in.queries, in.keys, in.values,
                                                      context.shares_, context.kept_, out});
  }

  /// Overwrites the three matrices of `d_in`.
  void backward(const Context& context, Inputs in, MatrixOn<const T, B> d_out, AttentionInputs<B, T> d_in) {
    if (context.histories_ == nullptr) detail::fail("CausalAttention: call forward with this context first");
    const Segments<B, T>& histories = *context.histories_;
    detail::require_shape("CausalAttention: d_out", d_out, histories.tokens(), in.queries.cols());
    for (const auto& gradient : std::array{d_in.queries, d_in.keys, d_in.values}) {
      check("CausalAttention: d_in", histories, in, gradient);
      detail::require_apart("CausalAttention: d_in", gradient, d_out);
    }
    detail::require_shape("CausalAttention: the context", context.shares_.view(), rows(histories),
                          histories.longest());
    for (auto* matrix : {&d_scores_, &kept_by_key_, &d_scores_by_key_})
      matrix->resize(rows(histories), histories.longest());
    backend_->for_each_row(
        work(context, d_out),
        detail::QueryGradient<T>{layout(context, d_out), in.keys, in.values, context.shares_, context.kept_,
                                 d_out, d_scores_, kept_by_key_, d_scores_by_key_, d_in.queries});
    backend_->for_each_row(work(context, d_out), detail::KeyAndValueGradient<T>{
                                                     layout(context, d_out), in.queries, d_out, kept_by_key_,
                                                     d_scores_by_key_, d_in.keys, d_in.values});
  }

 private:
  void check(const char* name, const Segments<B, T>& histories, Inputs in, MatrixOn<T, B> output) const {
    const Index width = in.queries.cols();
    detail::require(width > 0 && width % options_.heads == 0, "CausalAttention: a width of ", width,
                    " cannot be divided among ", options_.heads, " heads");
    for (const auto& input : std::array{in.queries, in.keys, in.values})
      detail::require_shape("CausalAttention: an input", input, histories.tokens(), width);
    detail::require_shape(name, output, histories.tokens(), width);
    detail::require_apart(name, output, in.queries, in.keys, in.values);
  }

  [[nodiscard]] Index rows(const Segments<B, T>& histories) const {
    return detail::to_index("tokens x heads", Size{histories.tokens()} * options_.heads);
  }

  [[nodiscard]] detail::Work<T> work(const Context& c, MatrixOn<const T, B> like) const {
    return {c.shares_.rows(), Size{c.shares_.cols() + 4} * like.cols() / options_.heads};
  }

  [[nodiscard]] detail::AttentionLayout<T> layout(const Context& c, MatrixOn<const T, B> like) const {
    const Index width = like.cols() / options_.heads;
    return {options_.heads,
            width,
            c.histories_->from_oldest().data(),
            c.histories_->from_newest().data(),
            static_cast<T>(1 / std::sqrt(width)),
            {c.step_ ? options_.dropout : DropoutOptions{.rate = 0}, c.step_.value_or(0)}};
  }

  B* backend_;
  CausalAttentionOptions options_;
  Matrix<T, B> d_scores_, kept_by_key_, d_scores_by_key_;
};

}  // namespace drrec
