#pragma once

#include "drrec/backend/deferred_sum.hpp"
#include "drrec/backend/detail/softmax.hpp"
#include "drrec/backend/detail/unit_rows.hpp"
#include "drrec/optim/row_gradient.hpp"

namespace drrec {

struct SampledSoftmaxOptions {
  Scoring scoring = Scoring::cosine;
  double tau = 0.1;  ///< The temperature, by which scores are divided.
};

/// The positive and negative items of a batch.
template <Backend B, std::floating_point T = float>
struct SoftmaxTargets {
  SpanOn<const Index, B> targets;    ///< An item for each query.
  SpanOn<const Index, B> negatives;  ///< Shared by all queries.
  SpanOn<const T, B> weights = {};   ///< One for each query. Empty: all ones.
};

namespace detail {

/// The vectors of a batch lie in one matrix: the queries, then the targets, then the negatives.
template <std::floating_point T>
struct SoftmaxVectors {
  Index queries;
  const Index* targets;
  const Index* negatives;
  Rows<T> vectors;
  T* scales;  ///< Null for the dot product.

  [[nodiscard]] DRREC_HOST_DEVICE Index item(Index row) const {
    return row < 2 * queries ? targets[row - queries] : negatives[row - 2 * queries];
  }
};

template <std::floating_point T>
struct GatherSoftmaxVectors {
  SoftmaxVectors<T> batch;
  Rows<const T> queries;
  Rows<const T> table;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index row) const {
    const Index coming = row + min(batch.vectors.rows() - 1 - row, 8);
    if (coming >= batch.queries) lanes.prefetch(table.row(batch.item(coming)), table.cols());
    const T* source = row < batch.queries ? queries.row(row) : table.row(batch.item(row));
    T* target = batch.vectors.row(row);
    if (batch.scales != nullptr) {
      lanes.set(batch.scales + row, store_unit<T>(lanes, table.cols(), source, target));
    } else {
      lanes.each(table.cols(), [&](auto at) { at.store(target, at(source)); });
    }
  }
};

/// Turns a query's scores into their gradients, and starts the gradients of the query and its target.
template <std::floating_point T>
struct SoftmaxOfQuery {
  SoftmaxVectors<T> batch;
  const T* weights;
  T inverse_tau;
  Rows<T> scores;
  T* terms;
  Rows<T> d_queries;
  Rows<T> d_targets;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index s) const {
    const Index count = scores.cols(), width = d_queries.cols(), wanted = batch.targets[s];
    const T *query = batch.vectors.row(s), *target = batch.vectors.row(batch.queries + s);
    const Index* negatives = batch.negatives;
    const T scale = inverse_tau, positive = lanes.dot(width, query, target) * scale;
    T* logits = scores.row(s);
    lanes.each_index(count, [=](Index k) {
      const T logit = logits[k] * scale;
      logits[k] = negatives[k] == wanted ? -infinity<T> : logit;
    });
    const T peak = max(positive, peak_of<T>(lanes, count, logits));
    const T rivals = exponentiate(lanes, count, logits, peak), total = rivals + exp(positive - peak);
    const T weight = (weights != nullptr ? weights[s] : T(1)) / static_cast<T>(batch.queries);
    lanes.set(terms + s, weight * (peak - positive + log(total)));
    const T slope = weight * scale / total, d_positive = -slope * rivals;
    rescale(lanes, count, logits, slope);
    lanes.each(width, [&](auto at) {
      at.store(d_queries.row(s), d_positive * at(target));
      at.store(d_targets.row(s), d_positive * at(query));
    });
  }
};

template <std::floating_point T>
struct FinishSoftmaxGradient {
  SoftmaxVectors<T> batch;
  Rows<T> d_queries;
  Index* rows;
  Rows<T> d_rows;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index row) const {
    T* d = row < batch.queries ? d_queries.row(row) : d_rows.row(row - batch.queries);
    if (row >= batch.queries) lanes.set(rows + row - batch.queries, batch.item(row));
    if (batch.scales == nullptr) return;
    store_unit_gradient<T>(lanes, d_rows.cols(), batch.scales[row], batch.vectors.row(row), d, d);
  }
};

}  // namespace detail

/// The mean over a batch of  -w log softmax(score / tau)[target],  taken over a query's target and the shared
/// negatives. A negative that equals the query's target is left out for that query.
template <Backend B, std::floating_point T = float>
class SampledSoftmaxLoss {
 public:
  explicit SampledSoftmaxLoss(B& backend, SampledSoftmaxOptions options = {})
      : backend_(&backend), options_(options) {
    detail::require_positive("tau", options.tau);
  }

  /// Overwrites `d_queries`, and appends the targets' and then the negatives' rows to `d_table`.
  DeferredSum<B, T> forward_backward(SoftmaxTargets<B, T> items, MatrixOn<const T, B> queries,
                                     MatrixOn<const T, B> table, MatrixOn<T, B> d_queries,
                                     RowGradient<B, T>& d_table) {
    const Index count = queries.rows(), width = table.cols();
    const Index rows =
        detail::to_index("SampledSoftmaxLoss: vectors", 2 * Size{count} + items.negatives.size());
    const Index rivals = rows - 2 * count;
    detail::require_shape("SampledSoftmaxLoss: table", table, table.rows(), width);
    detail::require_shape("SampledSoftmaxLoss: queries", queries, items.targets.size(), width);
    detail::require_shape("SampledSoftmaxLoss: d_queries", d_queries, count, width);
    if (!items.weights.empty()) detail::require_size("SampledSoftmaxLoss: weights", items.weights, count);
    detail::require_indices("SampledSoftmaxLoss: targets", items.targets, 0, table.rows());
    detail::require_indices("SampledSoftmaxLoss: negatives", items.negatives, 0, table.rows());
    vectors_.resize(rows, width);
    scales_.resize(rows);
    scores_.resize(count, rivals);
    terms_.resize(count);
    const auto block = d_table.append(count + rivals, width);
    const detail::SoftmaxVectors<T> batch{count, items.targets.data(), items.negatives.data(), vectors_,
                                          options_.scoring == Scoring::cosine ? scales_.data() : nullptr};
    const auto query_rows = batch.vectors.middle_rows(0, count);
    const auto rival_rows = batch.vectors.middle_rows(2 * count, rivals);

    using Gemm = detail::Gemm<T>;
    backend_->for_each_row(detail::Work<T>{rows, width},
                           detail::GatherSoftmaxVectors<T>{batch, queries, table});
    backend_->gemm(Gemm{.a = query_rows, .b = rival_rows, .c = scores_, .transpose_b = true});
    backend_->for_each_row(
        detail::Work<T>{count, 2 * Size{rivals}},
        detail::SoftmaxOfQuery<T>{batch, items.weights.empty() ? nullptr : items.weights.data(),
                                  static_cast<T>(1 / options_.tau), scores_, terms_.data(), d_queries,
                                  block.values});
    backend_->gemm(Gemm{.a = scores_, .b = rival_rows, .c = d_queries, .write = detail::Write::add});
    backend_->gemm(Gemm{
        .a = scores_, .b = query_rows, .c = block.values.middle_rows(count, rivals), .transpose_a = true});
    backend_->for_each_row(
        detail::Work<T>{rows, width},
        detail::FinishSoftmaxGradient<T>{batch, d_queries, block.rows.data(), block.values});
    return {*backend_, terms_, 1};
  }

 private:
  B* backend_;
  SampledSoftmaxOptions options_;
  Matrix<T, B> vectors_, scores_;
  Buffer<T, B> scales_, terms_;
};

}  // namespace drrec
