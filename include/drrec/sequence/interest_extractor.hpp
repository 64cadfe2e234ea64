#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "drrec/backend/deferred_sum.hpp"
#include "drrec/optim/initialize.hpp"
#include "drrec/optim/row_gradient.hpp"
#include "drrec/sequence/detail/attention_kernels.hpp"
#include "drrec/sequence/history_batch.hpp"

namespace drrec {

/// How the position vectors are used.
enum class Positions {
  newest_in_attention,  ///< Counted from the newest item, and added for the attention alone.
  oldest_in_values      ///< Counted from the oldest item, and pooled into the interests too, as in the paper.
};

struct InterestExtractorOptions {
  Index dim = 64;
  Index hidden = 64;  ///< The attention's width.
  Index interests = 2;
  Index history_length = 20;  ///< The longest history.
  Positions positions = Positions::newest_in_attention;
  double dropout = 0.3;     ///< On the item vectors, before the positions are added.
  bool unit_length = true;  ///< Scale each interest to length 1.
  std::uint64_t seed = 1;
  double variance_penalty = 0;  ///< The strength of `penalty`.

  bool operator==(const InterestExtractorOptions&) const = default;
};

namespace detail {

template <Backend B>
class DesmilEncoder;

inline void check(const InterestExtractorOptions& options) {
  require_count("dim", options.dim, 1, 1 << 16);
  require_count("hidden", options.hidden, 1, 1 << 16);
  require_count("interests", options.interests, 1, most_interests);
  require_count("history_length", options.history_length, 1, 1 << 16);
  require_fraction("dropout", options.dropout);
  require_between("variance_penalty", options.variance_penalty, 0, largest_option);
}

inline Size parameter_count(const InterestExtractorOptions& o) {
  return (Size{o.history_length} + o.hidden) * o.dim + Size{o.interests} * o.hidden;
}

}  // namespace detail

/// Multi-interest self-attention over a history:
///
///   H = table[history] + P,    A = softmax over positions of W2 tanh(W1 H'),    interests = A H
///
/// The parameters are one flat array that the caller owns: P (history_length x dim), W1 (hidden x dim) and W2
/// (interests x hidden), each by rows. Row `s * interests + j` of the output is interest j of history s, and
/// an empty history gives zeros.
template <Backend B, std::floating_point T = float>
class InterestExtractor {
 public:
  /// What `backward` needs from `forward`. Reuse it, and a step allocates nothing.
  class Context {
    friend InterestExtractor;
    friend detail::DesmilEncoder<B>;
    std::optional<Histories<B>> histories_;
    InterestExtractorOptions options_;
    Matrix<T, B> masks_, values_, placed_, hidden_, attention_;
    Buffer<T, B> scales_, squares_, variances_, penalties_;
    Buffer<Index, B> sample_of_token_, place_of_token_;
  };

  explicit InterestExtractor(B& backend, InterestExtractorOptions options = {})
      : backend_(&backend), options_(options) {
    detail::check(options);
  }

  [[nodiscard]] Size parameter_count() const { return detail::parameter_count(options_); }

  /// Overwrites `parameters` with Glorot-uniform values, from tables 1 to 3 of the seed.
  void initialize(SpanOn<T, B> parameters) const {
    const Parts<T> parts = split(parameters);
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
    const Parts<const T> parts = split(parameters);
    const Index dim = options_.dim, rows = check(histories, table.rows());
    detail::require_shape("InterestExtractor: table", table, table.rows(), dim);
    detail::require_shape("InterestExtractor: interests", interests, rows, dim);
    const auto tokens = static_cast<Index>(histories.items.size());
    const Index most = most_tokens(histories);
    Context& c = context;
    c.histories_ = histories;
    c.options_ = options_;
    const bool dropping = training_step && options_.dropout > 0;
    fit(c.masks_, dropping ? tokens : 0, dim, dropping ? most : 0);
    fit(c.placed_, tokens, dim, most);
    if (!positions_in_values()) fit(c.values_, tokens, dim, most);
    fit(c.hidden_, tokens, options_.hidden, most);
    c.attention_.resize(options_.interests, most);
    c.sample_of_token_.resize(most);
    c.place_of_token_.resize(most);
    c.scales_.resize(rows);
    Matrix<T, B>& values = positions_in_values() ? c.placed_ : c.values_;

    backend_->for_each_row(
        detail::Work<T>{tokens, 2 * Size{dim}},
        detail::EmbedTokens<T>{
            {histories.size(), table.rows(), tokens, histories.offsets.data(), histories.items.data()},
            places.empty() ? nullptr : places.data(),
            table,
            parts.positions,
            !positions_in_values(),
            detail::stepwise_random(*backend_, options_.seed, detail::Purpose::dropout,
                                    training_step.value_or(0)),
            static_cast<std::uint32_t>(options_.dropout * 0x1p32),
            static_cast<T>(1 / (1 - options_.dropout)),
            c.masks_,
            values,
            c.placed_,
            c.sample_of_token_.data(),
            c.place_of_token_.data()});
    backend_->gemm(detail::Gemm<T>{.a = c.placed_, .b = parts.hidden, .c = c.hidden_, .transpose_b = true});
    backend_->for_each_row(
        detail::Work<T>{tokens, 2 * Size{options_.hidden}},
        detail::TokenLogits<T>{c.place_of_token_.data(), c.hidden_, parts.heads, c.attention_});
    backend_->for_each_row(detail::Work<T>{rows, 4 * Size{dim}},
                           detail::PoolInterests<T>{histories.offsets.data(), c.attention_, values, interests,
                                                    options_.unit_length ? c.scales_.data() : nullptr});
    if (options_.variance_penalty == 0) return;
    for (auto* array : {&c.squares_, &c.variances_, &c.penalties_}) array->resize(rows);
    backend_->for_each_row(
        detail::Work<T>{rows, options_.history_length},
        detail::AttentionVariance<T>{histories.offsets.data(), c.attention_, c.squares_.data(),
                                     c.variances_.data(), c.penalties_.data()});
  }

  /// REMI's penalty (Xie et al., 2023), which keeps an interest from attending to one item alone. For a
  /// history of n items, it is `variance_penalty` times the sum over the interests of |A - 1/n|^4. This is
  /// its mean over the histories of `forward`, and `backward` includes its gradient.
  [[nodiscard]] DeferredSum<B, T> penalty(const Context& context) const {
    if (options_.variance_penalty == 0) return {};
    return {*backend_, context.penalties_, penalty_scale(context)};
  }

  /// The interests of histories on the host, each cut to its last `history_length` items. No dropout.
  Matrix<T, B> infer(const Csr& histories, MatrixOn<const T, B> table, SpanOn<const T, B> parameters) {
    detail::require(histories.cols() == table.rows(),
                    "InterestExtractor: histories must have a column for each of the ", table.rows(),
                    " items");
    const Index each = options_.interests, at_once = std::max(1, (1 << 15) / options_.history_length);
    Matrix<T, B> all;
    all.resize(detail::to_index("histories x interests", Size{histories.rows()} * each), options_.dim);
    Context context;
    for (Index first = 0; first < histories.rows(); first += std::min(at_once, histories.rows() - first)) {
      Csr recent(histories.cols());
      for (Index r = first; r < histories.rows() && recent.rows() < at_once; ++r) {
        const Size length = std::min<Size>(histories.row(r).size(), options_.history_length);
        recent.push_row({histories.row(r).end() - length, length});
      }
      const detail::StoredPattern<B> stored(*backend_, recent);
      forward(context, {stored.offsets, stored.columns}, table, parameters,
              all.view().middle_rows(first * each, recent.rows() * each));
      backend_->synchronize();  // Before `stored` is freed.
    }
    return all;
  }

  /// Appends a row for each history item to `d_table`, and overwrites `d_parameters`. `interests` is what
  /// `forward` gave.
  void backward(const Context& context, SpanOn<const T, B> parameters, MatrixOn<const T, B> interests,
                MatrixOn<const T, B> d_interests, RowGradient<B, T>& d_table, SpanOn<T, B> d_parameters) {
    const Context& c = context;
    if (!c.histories_) detail::fail("InterestExtractor: call forward with this context first");
    detail::require(c.options_ == options_,
                    "InterestExtractor: this context is from an extractor with other options");
    const Parts<const T> parts = split(parameters);
    const Parts<T> d_parts = split(d_parameters);
    const Index dim = options_.dim, tokens = c.placed_.rows(), most = most_tokens(*c.histories_);
    const auto rows = static_cast<Index>(c.scales_.size());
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
                             detail::PooledGradient<T>{interests, c.scales_.data(), d_interests, d_pooled_});
      pooled = {};
      d_pooled = d_pooled_;
    }
    backend_->for_each_row(
        detail::Work<T>{tokens, 2 * Size{options_.hidden}},
        detail::HiddenGradient<T>{c.sample_of_token_.data(),
                                  c.attention_,
                                  positions_in_values() ? c.placed_ : c.values_,
                                  pooled,
                                  d_pooled,
                                  c.hidden_,
                                  parts.heads,
                                  {static_cast<T>(penalty_scale(c)), c.squares_.data(), c.variances_.data()},
                                  d_logits_,
                                  d_hidden_});
    using Gemm = detail::Gemm<T>;
    backend_->gemm(
        Gemm{.a = {d_logits_.data(), options_.interests, tokens, most}, .b = c.hidden_, .c = d_parts.heads});
    backend_->gemm(Gemm{.a = d_hidden_, .b = c.placed_, .c = d_parts.hidden, .transpose_a = true});
    backend_->gemm(Gemm{.a = d_hidden_, .b = parts.hidden, .c = d_placed_});
    backend_->for_each_row(
        detail::Work<T>{tokens, 2 * Size{dim}},
        detail::TokenGradient<T>{c.histories_->items.data(), c.sample_of_token_.data(),
                                 c.place_of_token_.data(), c.attention_, d_pooled, c.masks_,
                                 positions_in_values(), d_placed_, block.rows.data(), block.values});
    detail::zero_rows(*backend_, d_parts.positions);
    backend_->scatter_add(detail::ScatterAdd<T>{tokens, c.place_of_token_.data(), nullptr, d_placed_.view(),
                                                d_parts.positions});
  }

 private:
  template <detail::Element U>
  struct Parts {
    MatrixOn<U, B> positions, hidden, heads;
  };

  template <detail::Element U>
  [[nodiscard]] Parts<U> split(SpanOn<U, B> flat) const {
    detail::require_size("InterestExtractor: parameters", flat, parameter_count());
    const MatrixOn<U, B> positions(flat.data(), options_.history_length, options_.dim);
    const MatrixOn<U, B> hidden(positions.row(positions.rows()), options_.hidden, options_.dim);
    return {positions, hidden, {hidden.row(hidden.rows()), options_.interests, options_.hidden}};
  }

  [[nodiscard]] double penalty_scale(const Context& context) const {
    return options_.variance_penalty / std::max(context.histories_ ? context.histories_->size() : 0, 1);
  }

  [[nodiscard]] bool positions_in_values() const { return options_.positions == Positions::oldest_in_values; }

  [[nodiscard]] Index most_tokens(Histories<B> histories) const {
    return detail::to_index("histories x history_length", Size{histories.size()} * options_.history_length);
  }

  /// Makes room for full histories, so that no later batch of this size allocates.
  static void fit(Matrix<T, B>& matrix, Index rows, Index cols, Index most_rows) {
    matrix.resize(most_rows, cols);
    matrix.resize(rows, cols);
  }

  /// Returns the number of output rows.
  [[nodiscard]] Index check(Histories<B> histories, Index items) const {
    detail::require_indices("InterestExtractor: the histories", histories.items, 0, items);
    bool well_formed = histories.items.size() <= most_tokens(histories);
    if constexpr (std::same_as<typename B::Space, Host>) {
      const auto offsets = histories.offsets;
      for (Index s = 0; s < histories.size(); ++s) {
        well_formed &=
            offsets[s] <= offsets[s + 1] && Size{offsets[s + 1]} - offsets[s] <= options_.history_length;
      }
      well_formed &=
          offsets.empty() || (offsets[0] == 0 && offsets[histories.size()] == histories.items.size());
    }
    detail::require(well_formed,
                    "InterestExtractor: the histories' offsets must rise from 0 to the number of items, ",
                    "by at most history_length, ", options_.history_length);
    return detail::to_index("histories x interests", Size{histories.size()} * options_.interests);
  }

  B* backend_;
  InterestExtractorOptions options_;
  Matrix<T, B> d_pooled_, d_logits_, d_hidden_, d_placed_;
};

}  // namespace drrec
