#pragma once

#include <algorithm>

#include "drrec/backend/deferred_sum.hpp"
#include "drrec/backend/detail/unit_rows.hpp"
#include "drrec/loss/detail/cosine_softmax_kernels.hpp"
#include "drrec/ops/gather.hpp"

namespace drrec {

/// The temperature, the precision and the layout of the negatives of a `CosineSoftmaxLoss`.
struct CosineSoftmaxOptions {
  double tau = 0.1;                       ///< The temperature, by which cosines are divided.
  Precision precision = Precision::full;  ///< Of the unit vectors that the loss gathers.
  /// Above 1, each block of this many users shares its negatives, and each user leaves out those that they
  /// have seen. Three dense products then take the place of the gathers.
  Index shared_by = 1;
};

/// The mean over edges (u, i) of  log mean_j exp(cos(u, j) / tau) - cos(u, i) / tau,  where all edges of a
/// user share that user's negatives j. A negative that is `no_index` or is left out adds 0 to the mean, and a
/// user who has no other adds no loss. The mean is weighted by the graph's event weights, if it has any.
template <Backend B, std::floating_point T = float>
class CosineSoftmaxLoss {
  using Graph = NormalizedAdjacency<B, T>;

 public:
  /// Throws `OptionError` unless `tau` and `shared_by` are positive.
  explicit CosineSoftmaxLoss(B& backend, CosineSoftmaxOptions options = {})
      : backend_(&backend), options_(options) {
    detail::require_positive("tau", options.tau);
    detail::require_count("shared_by", options.shared_by, 1);
  }

  /// `negatives` holds the same number of items for each user in turn, or for each block of `shared_by`
  /// users, of which the last may be short. Overwrites `d_out`.
  DeferredSum<B, T> forward_backward(const Graph& graph, SpanOn<const Index, B> negatives,
                                     NodeView<const T, B> out, NodeView<T, B> d_out) {
    const detail::UserBlocks blocks(graph, options_.shared_by);
    const Index width = out.cols(), count = blocks.share_of(negatives.size());
    const auto rows = detail::split(graph, "CosineSoftmaxLoss: out", out, width);
    const auto d_rows = detail::split(graph, "CosineSoftmaxLoss: d_out", d_out, width);
    detail::require_indices("CosineSoftmaxLoss: negatives", negatives, no_index, graph.items());
    const detail::Work<T> each_user{graph.users(), width}, each_item{graph.items(), width};
    backend_->for_each_row(each_item, detail::Fill<T>{d_rows.items, 0});
    if (graph.edges() == 0) {
      backend_->for_each_row(each_user, detail::Fill<T>{d_rows.users, 0});
      return 0.0;
    }
    const auto unit = detail::node_rows(graph, unit_, width);
    scales_.resize(graph.nodes());
    pull_.resize(graph.edges());
    terms_.resize(graph.users());
    T *user_scales = scales_.data(), *item_scales = user_scales + graph.users();
    backend_->for_each_row(each_user, detail::UnitRows<T>{rows.users, unit.users, user_scales});
    backend_->for_each_row(each_item, detail::UnitRows<T>{rows.items, unit.items, item_scales});

    const auto& data = graph.data();
    const detail::SoftmaxOfUser<T> softmax{data.edges.view(),
                                           unit.users,
                                           halved_.of(*backend_, options_.precision, unit.items),
                                           static_cast<T>(1 / options_.tau),
                                           static_cast<T>(1.0 / data.all_edges.total),
                                           pull_.data(),
                                           terms_.data(),
                                           d_rows.users,
                                           data.event_weights.data()};
    if (blocks.size > 1) {
      with_shared(graph, blocks, softmax, {negatives.data(), blocks.count, count}, unit.items, d_rows.items);
    } else {
      cosines_.resize(graph.users(), count);
      backend_->for_each_row(detail::Work<T>{graph.users(), 3 * Size{width} * count},
                             detail::OwnNegatives<T>{softmax, negatives.data(), cosines_});
    }
    data.arrange(*backend_, data.by_item, false, {pull_.data()}, by_item_);
    const detail::Table<const T> users = halved_.of(*backend_, options_.precision, unit.users);
    data.by_item.multiply(*backend_, by_item_, users, d_rows.items, d_rows.items);
    if (blocks.size == 1)
      backend_->scatter_add(detail::ScatterAdd<T>{graph.users() * count, negatives.data(), cosines_.data(),
                                                  users, d_rows.items, nullptr, count});

    backend_->for_each_row(each_user, detail::UnitRowsGradient<T>{unit.users, user_scales, d_rows.users});
    backend_->for_each_row(each_item, detail::UnitRowsGradient<T>{unit.items, item_scales, d_rows.items});
    return {*backend_, terms_, 1};
  }

 private:
  /// Takes as many blocks of one size at a time as stay in the last-level cache.
  void with_shared(const Graph& graph, const detail::UserBlocks& blocks,
                   const detail::SoftmaxOfUser<T>& softmax, detail::Rows<const Index> negatives,
                   detail::Rows<const T> items, detail::Rows<T> d_items) {
    using Gemm = detail::Gemm<T>;
    const Index count = negatives.cols(), width = items.cols(), full = std::min(blocks.size, graph.users());
    const auto most = static_cast<Index>(std::clamp<Size>(
        Size{8} * B::cache_tile * B::cache_tile / (count * (Size{full} + width)), 1, blocks.count));
    // With an odd number of cache lines in a row, the entries of a column do not compete for one cache set.
    cosines_.resize(std::min(most * full, graph.users()),
                    static_cast<Index>(16 * (detail::ceil_div(count, 16) | 1)));
    rivals_.resize(most * count, width);
    const auto size_of = [&](Index block) { return blocks.first_user(block + 1) - blocks.first_user(block); };
    for (Index block = 0, batches = 1; block < blocks.count; block += std::exchange(batches, 1)) {
      const Index first = blocks.first_user(block), size = size_of(block);
      while (batches < most && size_of(block + batches) == size) ++batches;
      const Index* ids = negatives.row(block);
      const detail::Rows<T> cosines(cosines_.data(), batches * size, count, cosines_.stride()),
          rivals = rivals_.view().middle_rows(0, batches * count);
      const detail::Rows<const T> users = softmax.users.middle_rows(first, cosines.rows());
      backend_->for_each_row(detail::Work<T>{rivals.rows(), width},
                             detail::GatherRowsOrZeros<T>{items, ids, rivals});
      backend_->gemm(Gemm{.a = users, .b = rivals, .c = cosines, .transpose_b = true, .batches = batches});
      const auto& side = graph.data().by_item;
      backend_->for_each(rivals.rows(), detail::LeaveOutSeen<T>{side.pattern.view(), side.row_of_node.data(),
                                                                ids, first, size, cosines});
      backend_->for_each_row(detail::Work<T>{cosines.rows(), 8 * (Size{count} + width)},
                             detail::SharedNegatives<T>{softmax, first, cosines});
      backend_->gemm(Gemm{.a = cosines,
                          .b = rivals,
                          .c = softmax.d_users.middle_rows(first, cosines.rows()),
                          .write = detail::Write::add,
                          .batches = batches});
      backend_->gemm(Gemm{.a = cosines, .b = users, .c = rivals, .transpose_a = true, .batches = batches});
      backend_->scatter_add(detail::ScatterAdd<T>{rivals.rows(), ids, nullptr, rivals, d_items});
    }
  }

  B* backend_;
  CosineSoftmaxOptions options_;
  detail::HalvedCopy<B, T> halved_;
  Matrix<T, B> unit_, cosines_, rivals_;  ///< The last two become their own gradients.
  Buffer<T, B> scales_, pull_, by_item_, terms_;
};

}  // namespace drrec
