#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "drrec/backend/buffer.hpp"
#include "drrec/sequence/detail/attention_kernels.hpp"
#include "drrec/sequence/histories.hpp"

namespace drrec {

/// How the position vectors are used.
enum class Positions {
  newest_in_attention,  ///< Counted from the newest item, and added for the attention alone.
  oldest_in_values      ///< Counted from the oldest item, and pooled into the interests too, as in the paper.
};

/// The shape and the regularisation of an `InterestAttention` or an `InterestExtractor`.
struct InterestExtractorOptions {
  Index dim = 64;             ///< The width of the item vectors and of the interests.
  Index hidden = 64;          ///< The attention's width.
  Index interests = 2;        ///< How many vectors each history gives, from 1 to 16.
  Index history_length = 20;  ///< The longest history.
  Positions positions = Positions::newest_in_attention;  ///< How the model sees the order of a history.
  double dropout = 0.3;         ///< On the item vectors, before the positions are added.
  bool unit_length = true;      ///< Scale each interest to length 1.
  std::uint64_t seed = 1;       ///< For the initial parameters and the dropout.
  double variance_penalty = 0;  ///< The strength of `penalty`.

  /// Equal if every option is, including the seed.
  bool operator==(const InterestExtractorOptions&) const = default;
};

namespace detail {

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

/// What the forward pass computes on its way. `attention` is interests x tokens.
template <Backend B, std::floating_point T>
struct AttentionContext {
  Matrix<T, B> masks, values, placed, hidden, attention;
  Buffer<T, B> scales;
  Buffer<Index, B> sample_of_token, place_of_token;
};

}  // namespace detail

/// Multi-interest self-attention over a history:
///
///   H = table[history] + P,    A = softmax over positions of W2 tanh(W1 H'),    interests = A H
///
/// The parameters are one flat array that the caller owns: P (history_length x dim), W1 (hidden x dim) and W2
/// (interests x hidden), each by rows. Row `s * interests + j` of the output is interest j of history s, and
/// an empty history gives zeros. This class is all that serving needs, and `InterestExtractor` trains it.
template <Backend B, std::floating_point T = float>
class InterestAttention {
 public:
  /// Throws `OptionError` for an option that is out of range.
  explicit InterestAttention(B& backend, InterestExtractorOptions options = {})
      : backend_(&backend), options_(options) {
    detail::check(options);
  }

  /// The length of the flat array of parameters.
  [[nodiscard]] Size parameter_count() const { return detail::parameter_count(options_); }

  /// The interests of histories on the host, each cut to its last `history_length` items. No dropout.
  DRREC_COLD Matrix<T, B> infer(const Csr& histories, MatrixOn<const T, B> table,
                                SpanOn<const T, B> parameters) {
    detail::require(histories.cols() == table.rows(),
                    "InterestExtractor: histories must have a column for each of the ", table.rows(),
                    " items");
    const Index each = options_.interests, at_once = std::max(1, (1 << 15) / options_.history_length);
    Matrix<T, B> all;
    all.resize(detail::to_index("histories x interests", Size{histories.rows()} * each), options_.dim);
    detail::AttentionContext<B, T> context;
    for (Index first = 0; first < histories.rows(); first += std::min(at_once, histories.rows() - first)) {
      Csr recent(histories.cols());
      for (Index r = first; r < histories.rows() && recent.rows() < at_once; ++r) {
        const Size length = std::min<Size>(histories.row(r).size(), options_.history_length);
        recent.push_row({histories.row(r).end() - length, length});
      }
      const detail::StoredPattern<B> stored(*backend_, recent);
      attend(context, {stored.offsets, stored.columns}, table, parameters,
             all.view().middle_rows(first * each, recent.rows() * each));
      backend_->synchronize();  // Before `stored` is freed.
    }
    return all;
  }

  // The rest serves `InterestExtractor` and explanations, and is not public API.

  void attend(detail::AttentionContext<B, T>& c, Histories<B> histories, MatrixOn<const T, B> table,
              SpanOn<const T, B> parameters, MatrixOn<T, B> interests,
              std::optional<Size> training_step = std::nullopt, SpanOn<const Index, B> places = {}) {
    const Parts<const T> parts = split(parameters);
    const Index dim = options_.dim, rows = check(histories, table.rows());
    detail::require_shape("InterestExtractor: table", table, table.rows(), dim);
    detail::require_shape("InterestExtractor: interests", interests, rows, dim);
    const auto tokens = static_cast<Index>(histories.items.size());
    const Index most = most_tokens(histories);
    const bool dropping = training_step && options_.dropout > 0;
    fit(c.masks, dropping ? tokens : 0, dim, dropping ? most : 0);
    fit(c.placed, tokens, dim, most);
    if (!positions_in_values()) fit(c.values, tokens, dim, most);
    fit(c.hidden, tokens, options_.hidden, most);
    c.attention.resize(options_.interests, most);
    c.sample_of_token.resize(most);
    c.place_of_token.resize(most);
    c.scales.resize(rows);
    Matrix<T, B>& values = positions_in_values() ? c.placed : c.values;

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
            c.masks,
            values,
            c.placed,
            c.sample_of_token.data(),
            c.place_of_token.data()});
    backend_->gemm(detail::Gemm<T>{.a = c.placed, .b = parts.hidden, .c = c.hidden, .transpose_b = true});
    backend_->for_each_row(
        detail::Work<T>{tokens, 2 * Size{options_.hidden}},
        detail::TokenLogits<T>{c.place_of_token.data(), c.hidden, parts.heads, c.attention});
    backend_->for_each_row(detail::Work<T>{rows, 4 * Size{dim}},
                           detail::PoolInterests<T>{histories.offsets.data(), c.attention, values, interests,
                                                    options_.unit_length ? c.scales.data() : nullptr});
  }

 protected:
  // The rest serves `InterestExtractor`, and is not public API.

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
};

}  // namespace drrec
