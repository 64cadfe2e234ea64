#pragma once

#include "drrec/backend/deferred_sum.hpp"
#include "drrec/loss/detail/sampled_softmax_kernels.hpp"
#include "drrec/optim/row_gradient.hpp"

namespace drrec {

/// How a `SampledSoftmaxLoss` scores the items and weighs the negatives.
struct SampledSoftmaxOptions {
  Scoring scoring = Scoring::cosine;  ///< With `cosine`, the loss scales the vectors to unit length itself.
  double tau = 0.1;                   ///< The temperature, by which scores are divided.

  /// REMI's beta (Xie et al., 2023). A negative with the logit s counts exp(beta s) times, over the mean of
  /// that. So 0 counts them all alike.
  double hard_negatives = 0;

  /// An item's score is its largest over this many adjacent rows of the queries, as in `TopK`.
  Index vectors_per_query = 1;
};

/// The positive and negative items of a batch.
template <Backend B, std::floating_point T = float>
struct SoftmaxTargets {
  SpanOn<const Index, B> targets;    ///< An item for each query.
  SpanOn<const Index, B> negatives;  ///< Shared by all queries.
  SpanOn<const T, B> weights = {};   ///< One for each query. Empty: all ones.
};

/// The mean over a batch of  -w log softmax(score / tau)[target],  taken over a query's target and the shared
/// negatives. A negative that equals the query's target is left out for that query.
template <Backend B, std::floating_point T = float>
class SampledSoftmaxLoss {
 public:
  /// Throws `OptionError` unless `tau` and `vectors_per_query` are positive and `hard_negatives` is at least
  /// 0.
  explicit SampledSoftmaxLoss(B& backend, SampledSoftmaxOptions options = {})
      : backend_(&backend), options_(options) {
    detail::require_positive("tau", options.tau);
    detail::require_between("hard_negatives", options.hard_negatives, 0, detail::largest_option);
    detail::require_count("vectors_per_query", options.vectors_per_query, 1);
  }

  /// Overwrites `d_queries`, and appends the targets' and then the negatives' rows to `d_table`.
  DeferredSum<B, T> forward_backward(SoftmaxTargets<B, T> items, MatrixOn<const T, B> queries,
                                     MatrixOn<const T, B> table, MatrixOn<T, B> d_queries,
                                     RowGradient<B, T>& d_table) {
    const Index each = options_.vectors_per_query, vectors = queries.rows(), width = table.cols();
    detail::require_shape("SampledSoftmaxLoss: table", table, table.rows(), width);
    detail::require_shape("SampledSoftmaxLoss: queries", queries, items.targets.size() * each, width);
    detail::require_shape("SampledSoftmaxLoss: d_queries", d_queries, vectors, width);
    const Index count = vectors / each;
    const Index rows =
        detail::to_index("SampledSoftmaxLoss: vectors", Size{vectors} + count + items.negatives.size());
    const Index rivals = rows - vectors - count;
    if (!items.weights.empty()) detail::require_size("SampledSoftmaxLoss: weights", items.weights, count);
    detail::require_indices("SampledSoftmaxLoss: targets", items.targets, 0, table.rows());
    detail::require_indices("SampledSoftmaxLoss: negatives", items.negatives, 0, table.rows());
    vectors_.resize(rows, width);
    scales_.resize(rows);
    scores_.resize(vectors, rivals);
    best_.resize(each > 1 ? count : 0, rivals);
    logits_.resize(best_.rows(), rivals);
    tilts_.resize(options_.hard_negatives > 0 ? count : 0, rivals);
    for (auto* array : {&terms_, &losses_}) array->resize(count);
    const auto block = d_table.append(count + rivals, width);
    const detail::SoftmaxVectors<T> batch{vectors,
                                          count,
                                          items.targets.data(),
                                          items.negatives.data(),
                                          vectors_,
                                          options_.scoring == Scoring::cosine ? scales_.data() : nullptr};
    const auto query_rows = batch.vectors.middle_rows(0, vectors);
    const auto rival_rows = batch.vectors.middle_rows(vectors + count, rivals);

    using Gemm = detail::Gemm<T>;
    backend_->for_each_row(detail::Work<T>{rows, width},
                           detail::GatherSoftmaxVectors<T>{batch, queries, table});
    backend_->gemm(Gemm{.a = query_rows, .b = rival_rows, .c = scores_, .transpose_b = true});
    backend_->for_each_row(
        detail::Work<T>{count, 2 * Size{rivals} * each},
        detail::SoftmaxOfQuery<T>{batch, items.weights.empty() ? nullptr : items.weights.data(),
                                  static_cast<T>(1 / options_.tau), static_cast<T>(options_.hard_negatives),
                                  scores_, best_, logits_, tilts_, terms_.data(), losses_.data(), d_queries,
                                  block.values});
    backend_->gemm(Gemm{.a = scores_, .b = rival_rows, .c = d_queries, .write = detail::Write::add});
    backend_->gemm(Gemm{
        .a = scores_, .b = query_rows, .c = block.values.middle_rows(count, rivals), .transpose_a = true});
    backend_->for_each_row(
        detail::Work<T>{rows, width},
        detail::FinishSoftmaxGradient<T>{batch, d_queries, block.rows.data(), block.values});
    return {*backend_, terms_, 1};
  }

  /// Each target's loss in the latest call, without its weight.
  [[nodiscard]] SpanOn<const T, B> losses() const { return losses_; }

 private:
  B* backend_;
  SampledSoftmaxOptions options_;
  Matrix<T, B> vectors_, scores_, best_, logits_, tilts_;
  Buffer<T, B> scales_, terms_, losses_;
};

}  // namespace drrec
