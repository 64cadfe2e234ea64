#pragma once

#include <algorithm>

#include "drrec/backend/deferred_sum.hpp"
#include "drrec/backend/detail/softmax.hpp"
#include "drrec/ops/elementwise.hpp"
#include "drrec/ops/rows.hpp"

namespace drrec {

/// How a `FullSoftmaxLoss` turns two vectors into a logit.
struct FullSoftmaxOptions {
  /// With `cosine`, the loss scales the queries and the table to unit length itself.
  Scoring scoring = Scoring::dot;
  double tau = 1;  ///< The temperature, by which scores are divided.
};

/// The positive row and the weight of each query. With `{}`, query k matches row k, as in InfoNCE.
template <Backend B, std::floating_point T = float>
struct FullSoftmaxTargets {
  SpanOn<const Index, B> targets = {};  ///< A row of the table for each query. Empty: the query's own number.
  SpanOn<const T, B> weights = {};      ///< One for each query. Empty: all ones.
};

namespace detail {

/// Finds a query's loss, and leaves its scores as their gradients, but for a factor that it stores in
/// `slopes`.
template <std::floating_point T>
struct FullSoftmaxOfQuery {
  Index first;  ///< The number of the query whose scores are the first row.
  const Index* targets;
  const T* weights;
  T inverse_tau;
  T inverse_count;
  Rows<T> scores;
  T* terms;
  T* slopes;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index row) const {
    const Index query = first + row, target = targets != nullptr ? targets[query] : query;
    T* values = scores.row(row);
    const T peak = peak_of<T>(lanes, scores.cols(), values), positive = values[target];
    const T total = lanes.sum(scores.cols(), [&](auto at) {
      const auto power = exp((at(values) - peak) * inverse_tau);
      at.store(values, power);
      return power;
    });
    const T weight = weights != nullptr ? weights[query] : T(1);
    lanes.set(values + target, values[target] - total);
    lanes.set(terms + query, weight * ((peak - positive) * inverse_tau + log(total)));
    lanes.set(slopes + row, weight * inverse_count * inverse_tau / total);
  }
};

}  // namespace detail

/// The mean over queries of  -w log softmax(score / tau)[target],  with the softmax over every row of a
/// table. With the cosine, and a table that is another view of the queries, this is InfoNCE.
///
/// It scores a block of queries at a time: as many as fit the back end's cache tile, and at least 96. So
/// memory is linear in the queries and in the table.
template <Backend B, std::floating_point T = float>
class FullSoftmaxLoss {
  using In = MatrixOn<const T, B>;
  using Out = MatrixOn<T, B>;

 public:
  /// Throws `OptionError` unless `tau` is positive.
  explicit FullSoftmaxLoss(B& backend, FullSoftmaxOptions options = {})
      : backend_(&backend), options_(options) {
    detail::require_positive("tau", options.tau);
  }

  /// Overwrites `d_queries` and `d_table`.
  DeferredSum<B, T> forward_backward(FullSoftmaxTargets<B, T> items, In queries, In table, Out d_queries,
                                     Out d_table) {
    detail::require_shape("FullSoftmaxLoss: d_queries", d_queries, queries.rows(), table.cols());
    detail::require_shape("FullSoftmaxLoss: d_table", d_table, table.rows(), table.cols());
    detail::require_apart("FullSoftmaxLoss: d_queries", d_queries, queries, table);
    detail::require_apart("FullSoftmaxLoss: d_table", d_table, queries, table, d_queries);
    prepare(items, queries, table);
    if (queries.rows() == 0) ops::fill(*backend_, 0, d_table);
    score_blocks(items, queries, table, [&](Index first, Out scores) {
      using Gemm = detail::Gemm<T>;
      const Out d_block = d_queries.middle_rows(first, scores.rows());
      scaled_.resize(scores.rows(), table.cols());
      backend_->gemm(Gemm{.a = scores, .b = table, .c = d_block});
      ops::scale_rows(*backend_, slopes_, d_block, d_block);
      ops::scale_rows(*backend_, slopes_, queries.middle_rows(first, scores.rows()), scaled_);
      backend_->gemm(Gemm{.a = scores,
                          .b = scaled_,
                          .c = d_table,
                          .transpose_a = true,
                          .write = first == 0 ? ops::Write::overwrite : ops::Write::add});
    });
    if (options_.scoring == Scoring::cosine) {
      ops::unit_rows_backward(*backend_, queries, queries_.scales, d_queries);
      ops::unit_rows_backward(*backend_, table, table_.scales, d_table);
    }
    return {*backend_, terms_, 1.0 / std::max(queries.rows(), 1)};
  }

  /// Each query's own loss, with no gradients. It is valid until the next call.
  SpanOn<const T, B> forward(FullSoftmaxTargets<B, T> items, In queries, In table) {
    prepare(items, queries, table);
    score_blocks(items, queries, table, [](Index /*first*/, Out /*scores*/) {});
    return terms_;
  }

 private:
  struct UnitCopy {
    Matrix<T, B> rows;
    Buffer<T, B> scales;

    In of(B& backend, In x) {
      rows.resize(x.rows(), x.cols());
      scales.resize(x.rows());
      ops::unit_rows(backend, x, rows, scales);
      return rows;
    }
  };

  /// Checks the arguments. For the cosine, it points the two views at unit rows.
  void prepare(FullSoftmaxTargets<B, T> items, In& queries, In& table) {
    detail::require_well_formed("FullSoftmaxLoss: table", table);
    detail::require_shape("FullSoftmaxLoss: queries", queries, queries.rows(), table.cols());
    if (items.targets.empty()) {
      detail::require(queries.rows() <= table.rows(),
                      "FullSoftmaxLoss: with no targets, the table needs a row for each query");
    } else {
      detail::require_size("FullSoftmaxLoss: targets", items.targets, queries.rows());
      detail::require_indices("FullSoftmaxLoss: targets", items.targets, 0, table.rows());
    }
    if (!items.weights.empty())
      detail::require_size("FullSoftmaxLoss: weights", items.weights, queries.rows());
    terms_.resize(queries.rows());
    if (options_.scoring == Scoring::dot) return;
    queries = queries_.of(*backend_, queries);
    table = table_.of(*backend_, table);
  }

  template <std::invocable<Index, Out> Use>
  void score_blocks(FullSoftmaxTargets<B, T> items, In queries, In table, const Use& use) {
    constexpr Size tile = B::cache_tile;
    const auto most =
        static_cast<Index>(std::clamp<Size>(4 * tile * tile / std::max(table.rows(), 1), 96, tile));
    // An odd number of cache lines keeps the values of a column from crowding into one set of the cache.
    const Size stride = 16 * (detail::ceil_div(table.rows(), 16) | 1);
    scores_.resize(std::min(most, queries.rows()) * stride);
    const detail::Rows<const T> rows = table;
    if constexpr (requires { backend_->packed_size(rows); }) {
      packed_.resize(backend_->packed_size(rows));
      backend_->pack(rows, packed_.data());
    }
    for (Index first = 0, count = 0; first < queries.rows(); first += count) {
      count = std::min(most, queries.rows() - first);
      const Out scores(scores_.data(), count, table.rows(), stride);
      slopes_.resize(count);
      backend_->gemm(detail::Gemm<T>{.a = queries.middle_rows(first, count),
                                     .b = table,
                                     .c = scores,
                                     .transpose_b = true,
                                     .packed_b = packed_.data()});
      backend_->for_each_row(
          detail::Work<T>{count, 4 * Size{table.rows()}},
          detail::FullSoftmaxOfQuery<T>{first, items.targets.empty() ? nullptr : items.targets.data(),
                                        items.weights.empty() ? nullptr : items.weights.data(),
                                        static_cast<T>(1 / options_.tau), 1 / static_cast<T>(queries.rows()),
                                        scores, terms_.data(), slopes_.data()});
      use(first, scores);
    }
  }

  B* backend_;
  FullSoftmaxOptions options_;
  UnitCopy queries_, table_;
  Matrix<T, B> scaled_;
  Buffer<T, B> scores_, packed_, terms_, slopes_;
};

}  // namespace drrec
